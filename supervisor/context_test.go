package supervisor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/traces"
)

func TestContextReachesOnlyTheOrchestrator(t *testing.T) {
	b := newBench(t, plays{"main": {calls(delegate("explore", "look")), echo}, "look": {say("seen")}})
	b.write("AGENTS.md", "\uFEFFUse tabs.\r\n\r\n[a]\tb\r\n")
	b.write("Claude.md", "Run make.")
	b.run(traces.Done)
	contains(t, b.requests[0].System, "grant no right", "\"AGENTS.md\">\nUse tabs.\n\n[a]\tb\n</file-", "\"Claude.md\">\nRun make.\n</file-")
	if child := fmt.Sprint(b.requests[1]); b.requests[1].Agent != "explore" || strings.Contains(child, "Use tabs") || strings.Contains(child, "Run make") {
		t.Errorf("the child's request: %s", child)
	}
}

func TestContextIsBoundedAndGivenOnce(t *testing.T) {
	b := newBench(t, plays{"main": {say("ok")}})
	b.write("AGENTS.md", "The start.\n"+strings.Repeat("A convention.\n", 1<<17))
	must(t, os.Symlink("AGENTS.md", filepath.Join(b.Project.Root, "CLAUDE.md")))
	b.run(traces.Done)
	system := b.requests[0].System
	prompt, err := os.ReadFile("internal/loop/orchestrator.md")
	must(t, err)
	if len(system) > 32<<10+len(prompt)+4096 || strings.Count(system, "The start.") != 1 {
		t.Errorf("the prompt has %d bytes, and the file %d times", len(system), strings.Count(system, "The start."))
	}
	contains(t, fmt.Sprint(bodies[traces.Notice](b)), "AGENTS.md", "cut short")
}

func TestContextFollowsNoLinkToAClosedFile(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "notes.md")
	must(t, os.WriteFile(outside, []byte("# canary\n"), 0o600))
	for target, shown := range map[string]bool{"open.md": true, ".env": false, "denied.md": false, outside: false} {
		b := newBench(t, plays{"main": {say("ok")}})
		b.Grants.Read = []string{outside}
		b.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "denied.md"}}
		for _, name := range []string{"open.md", ".env", "denied.md"} {
			b.write(name, "# canary\n")
		}
		must(t, os.Symlink(target, filepath.Join(b.Project.Root, "AGENTS.md")))
		b.run(traces.Done)
		notices := fmt.Sprint(bodies[traces.Notice](b))
		if strings.Contains(b.requests[0].System, "canary") != shown || strings.Contains(notices, "left out") == shown {
			t.Errorf("a link to %s: want shown = %t; notices: %s", target, shown, notices)
		}
	}
}

func TestPlanModeAsksForAPlan(t *testing.T) {
	b := newBench(t, plays{"main": {say("ok")}})
	b.Mode = policy.ModePlan
	b.run(traces.Done)
	contains(t, b.requests[0].System, "read-only to you", "- general (read-only): ", "# Plan mode")
}
