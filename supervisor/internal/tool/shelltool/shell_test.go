package shelltool

import (
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/tool"
)

func TestDecode(t *testing.T) {
	a, err := tool.Decode[commandArgs](shell, `{"command":"ls","timeout":7,"write":true}`)
	if err != nil || a.timeout() != 7*time.Second || a.class("") != policy.Write {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestOnlyWritersAreOfferedWrite(t *testing.T) {
	for _, tier := range []policy.Tier{policy.ReadOnly, policy.Full} {
		if schema := string(shell.Describe(tier).Schema); strings.Contains(schema, `"write":`) != (tier == policy.Full) {
			t.Errorf("%v: %s", tier, schema)
		}
	}
}
