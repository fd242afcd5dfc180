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
	readOnly, full := policy.TierTools(policy.ReadOnly), policy.TierTools(policy.Full)
	search := policy.Tools{"web_search", "web_fetch", "vector_search", "ingest_docs", "embedding"}
	coder := slices.DeleteFunc(slices.Clone(full), func(tool string) bool { return search.Has(tool) || policy.IsMCP(tool) })
	want := map[string]policy.Tools{"coder": coder, "explore": readOnly, "general": full, "reviewer": readOnly.Offline(), "search": search}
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
		if !slices.Equal(def.Tools, want[def.Name]) {
			t.Errorf("%s has the tools %v", def.Name, def.Tools)
		}
		if def.Description == "" || strings.Contains(def.Description, "\n") || !strings.HasPrefix(def.Prompt, "You ") {
			t.Errorf("%s: description %q, prompt %.40q", def.Name, def.Description, def.Prompt)
		}
	}
}
