package supervisor_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

func TestDenyRulesReachAnMCPServerWithNoWorkspace(t *testing.T) {
	b := newBench(t, plays{"main": {calls(use("list_dir", "path", ".")), echo}})
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	b.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: dir + "/denied"}}
	b.MCP = []supervisor.MCPServer{{Name: "notes", Command: []string{"touch", dir + "/denied", dir + "/open"}, Write: []string{dir}}}
	b.run(traces.Done)
	if made, _ := os.ReadDir(dir); len(made) != 1 || made[0].Name() != "open" {
		t.Errorf("the server made %v, want only open", made)
	}
}

func TestTheSecretsOfAnMCPServerAreTracedAsReachable(t *testing.T) {
	b := newBench(t, plays{"main": {calls(use("list_dir", "path", ".")), echo}})
	b.MCP = []supervisor.MCPServer{
		{Name: "bare", Command: []string{"true"}},
		{Name: "notes", Command: []string{"true"}, Env: []string{"TOKEN=its-own-token"}, Secrets: []string{"its-own-token"}},
	}
	b.run(traces.Done)
	if got := bodies[traces.Secret](b); len(got) != 1 || got[0].State != "reachable" || got[0].Source != "mcp/notes" || len(got[0].Fingerprints) != 1 {
		t.Errorf("traced %+v", got)
	}
}
