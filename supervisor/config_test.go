package supervisor_test

import (
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

func TestAReaderProposesNoConfiguration(t *testing.T) {
	b := newBench(t, plays{"main": {calls(sh(`sh -c 'git config core.pager less; mkdir .vscode; echo task > .vscode/tasks.json'`)), echo}})
	b.Mode, b.Profile = policy.ModeAuto, policy.Explorer
	asked := b.answer(supervisor.Answer{Allow: true})
	if b.run(traces.Done); len(*asked) > 0 {
		t.Errorf("asked %+v", *asked)
	}
	b.expectFile(".vscode/tasks.json", "")
}

func TestConfigurationIsShownAndAskedAbout(t *testing.T) {
	const command = "mkdir -p .vscode; echo task > .vscode/tasks.json; true"
	for _, c := range []struct {
		mode      policy.Mode
		allow     bool
		questions int
		said      string
	}{
		{policy.ModeAsk, true, 3, "Created"}, // The file tool's one question covers both.
		{policy.ModeAcceptEdits, true, 3, "Created"},
		{policy.ModeAcceptEdits, false, 2, "not today"},
		{policy.ModeAuto, true, 2, "Created"},
		{policy.ModeAuto, false, 2, "not today"},
		{policy.ModeAuto, false, 0, "nobody can be asked here"},
	} {
		b := newBench(t, plays{"main": {calls(sh(command), create(".vscode/launch.json")), echo}})
		b.Mode = c.mode
		asked := b.answer(supervisor.Answer{Allow: c.allow, Reason: "not today"})
		if c.questions == 0 {
			b.Approver = nil
		}
		contains(t, b.run(traces.Done).Answer, c.said)
		if len(*asked) != c.questions {
			t.Fatalf("mode %s asked %+v", c.mode, *asked)
		}
		if !c.allow {
			b.expectFile(".vscode/tasks.json", "")
			b.expectFile(".vscode/launch.json", "")
			continue
		}
		b.expectFile(".vscode/tasks.json", "task\n")
		b.expectFile(".vscode/launch.json", "new\n")
		for i, line := range map[int]string{c.questions - 2: "+task", c.questions - 1: "+new"} {
			contains(t, (*asked)[i].Diff+(*asked)[i].Why, line, "editor's configuration")
			contains(t, bodies[traces.Approval](b)[i].Diff, line)
		}
	}
}
