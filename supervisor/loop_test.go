package supervisor_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func TestSimpleQuestionCostsOneRequest(t *testing.T) {
	b := newBench(t, plays{"main": {say("four")}})
	if outcome := b.run(traces.Done); outcome.Answer != "four" || len(b.requests) != 1 {
		t.Fatalf("%+v after %d requests", outcome, len(b.requests))
	}
	contains(t, b.requests[0].System, b.Project.Root, "- explore (read-only): ", "- general (full): ")
	start, end := bodies[traces.RunStart](b)[0], bodies[traces.RunEnd](b)[0]
	if !start.Enforcement.Seccomp || start.Enforcement.LandlockABI < 2 || len(start.DefinitionSHA256) != 64 || start.Model != "test:model" {
		t.Errorf("start: %+v", start)
	}
	if end.InputTokens != 10 || end.OutputTokens != 3 || end.Turns != 1 || end.CostUSD != nil {
		t.Errorf("end: %+v", end)
	}
	must(t, filepath.Walk(b.Project.Home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestCallsRunInOrderAndFaultsGoBackToTheModel(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		use("edit_file", "path", "a.txt", "old", "one", "new", "two"), sh("cat a.txt; echo oops >&2; exit 3"),
		model.Call{Name: "grep", Arguments: `{"pattern`}, use("teleport"), sh("touch b.txt"),
	), echo}})
	b.Mode = policy.ModeAuto
	contains(t, b.run(traces.Done).Answer, "|two\noops\n[exit code 3]|", "not valid JSON", `"teleport" is not one of`, `[changed: "b.txt"]`)
	var types []string
	for _, event := range b.events {
		types = append(types, event.Type)
	}
	want := "run_start model_request model_turn tool_call changes tool_result " + strings.Repeat("tool_call tool_result ", 3) +
		"tool_call changes tool_result model_request model_turn run_end"
	if got := strings.Join(types, " "); got != want {
		t.Errorf("events: %s", got)
	}
}

func TestUnfinishedRepliesAreNamed(t *testing.T) {
	for want, r := range map[string]model.Reply{
		"cut off": {Stop: model.CutOff, Text: "half", Calls: []model.Call{create("b.txt")}},
		"refused": {Stop: model.Refused},
		"empty":   {Stop: model.Finished, Text: " \n"},
	} {
		b := newBench(t, plays{"main": {reply(r)}})
		b.Mode = policy.ModeAuto
		contains(t, b.run(traces.Incomplete).Reason, want)
		b.expectFile("b.txt", "")
	}
}

func TestTurnLimit(t *testing.T) {
	b := newBench(t, plays{"main": {calls(use("list_dir", "path", "."))}})
	b.Limits.Turns = 3
	contains(t, b.run(traces.Incomplete).Reason, "3 turns")
	if len(b.requests) != 3 {
		t.Errorf("%d requests", len(b.requests))
	}
}

func TestCallsPastTheLimitAreAnsweredNotRun(t *testing.T) {
	b := newBench(t, plays{"main": {calls(create("b.txt"), create("c.txt")), echo}})
	b.Mode, b.Limits.Calls = policy.ModeAuto, 1
	contains(t, b.run(traces.Incomplete).Answer, "|Refused", "limit of 1 calls")
	b.expectFile("b.txt", "new\n")
	b.expectFile("c.txt", "")
}

func hang(ctx context.Context, _ model.Request) (model.Reply, error) {
	<-ctx.Done()
	return model.Reply{}, ctx.Err()
}

func TestTimeLimitHoldsForTheTree(t *testing.T) {
	b := newBench(t, plays{"main": {calls(delegate("explore", "hang"))}, "hang": {hang}})
	b.Limits.Timeout = 300 * time.Millisecond
	contains(t, b.run(traces.Incomplete).Reason, "time limit")
	for _, end := range bodies[traces.RunEnd](b) {
		if end.Status != traces.Incomplete {
			t.Errorf("%+v", end)
		}
	}
}

func TestCommandTimeoutIsOnlyAResult(t *testing.T) {
	b := newBench(t, plays{"main": {calls(model.Call{Name: "shell", Arguments: `{"command":"echo early; sleep 600","timeout":1}`}), echo}})
	contains(t, b.run(traces.Done).Answer, "early\n[killed at a limit")
}

func TestProviderFailure(t *testing.T) {
	b := newBench(t, nil)
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: "main"})
	if !errors.Is(err, supervisor.ErrProvider) || outcome.Status != traces.Failed || bodies[traces.RunEnd](b)[0].Status != traces.Failed {
		t.Errorf("%+v, %v", outcome, err)
	}
}

func TestNoSandboxMeansNoRequest(t *testing.T) {
	b := newBench(t, plays{"main": {say("hello")}})
	s := b.session()
	must(t, os.RemoveAll(b.Project.Root))
	if _, err := s.Run(t.Context(), supervisor.Task{Text: "main"}); !errors.Is(err, sandbox.ErrUnavailable) || len(b.requests) != 0 {
		t.Errorf("%v after %d requests", err, len(b.requests))
	}
}

func TestNothingHappensOnceTheTraceFails(t *testing.T) {
	for _, action := range []model.Call{create("b.txt"), sh("touch b.txt"), delegate("general", "write")} {
		b := newBench(t, plays{"write": {calls(create("b.txt")), echo}})
		b.Mode = policy.ModeAuto
		a := b.agent("orchestrator", append(policy.TierTools(policy.Full), policy.RunAgent))
		outcome, err := a.Perform(t.Context(), func(ctx context.Context) error {
			must(t, a.Run.Trace.Close())
			_, err := a.Run.Serve(ctx, []model.Call{action})
			return err
		})
		if err == nil || outcome.Status != traces.Failed {
			t.Errorf("%s: %+v, %v", action.Name, outcome, err)
		}
		b.expectFile("b.txt", "")
	}
}

func TestWrongUsageLeavesNothing(t *testing.T) {
	b := newBench(t, nil)
	for _, task := range []supervisor.Task{{Text: " "}, {Text: "main", Agent: "nobody"}, {Text: "main", Agent: "orchestrator"}} {
		if _, err := b.session().Run(t.Context(), task); !errors.Is(err, supervisor.ErrUsage) || len(b.traceFiles()) > 0 {
			t.Errorf("%+v: %v", task, err)
		}
	}
	b.Limits.Parallel = -1
	if _, err := supervisor.NewSession(b.Options); !errors.Is(err, supervisor.ErrUsage) {
		t.Errorf("a negative limit: %v", err)
	}
}
