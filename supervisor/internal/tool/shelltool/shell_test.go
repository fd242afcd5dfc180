package shelltool

import (
	"fmt"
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

func TestOfflineHints(t *testing.T) {
	const cargo = "error: the crate `x` could not be found in registry index."
	for _, c := range []struct {
		output          string
		writer, noHosts bool
		want            string
	}{
		{cargo, true, true, "--allow-host @crates"},
		{cargo, false, false, "only a writing command"},
		{cargo, true, false, "[]"},
		{"npm error code ENOTCACHED", false, true, "@npm"},
		{"1 test failed", false, true, "[]"},
	} {
		if got := fmt.Sprint(offlineHints(c.output, c.writer, c.noHosts)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
