package agents

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestBuiltin(t *testing.T) {
	want := map[string]policy.Tier{"coder": policy.Full, "explore": policy.ReadOnly, "general": policy.Full, "reviewer": policy.ReadOnly}
	defs := Builtin()
	if len(defs) != len(want) {
		t.Fatalf("got %d built-ins, want %d", len(defs), len(want))
	}
	for _, def := range defs {
		file, err := os.ReadFile("builtin/" + def.Name + ".md")
		if err != nil {
			t.Fatal(err)
		}
		if def.SHA256 != fmt.Sprintf("%x", sha256.Sum256(file)) {
			t.Errorf("%s: the hash is not that of its file", def.Name)
		}
		if !slices.Equal(def.Tools, policy.TierTools(want[def.Name])) {
			t.Errorf("%s has the tools %v", def.Name, def.Tools)
		}
		if def.Description == "" || strings.Contains(def.Description, "\n") || !strings.HasPrefix(def.Prompt, "You ") {
			t.Errorf("%s: description %q, prompt %.40q", def.Name, def.Description, def.Prompt)
		}
	}
}
