package supervisor_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func TestChildrenOverlapUpToTheLimitAndKeepTheirOrder(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	meet := func(ctx context.Context, request model.Request) (model.Reply, error) {
		together.Done()
		together.Wait()
		return say(strings.ToUpper(request.Messages[0].Text))(ctx, request)
	}
	b := newBench(t, plays{
		"main": {calls(delegate("explore", "a"), delegate("explore", "b"), delegate("explore", "c"), delegate("explore", "d")), echo},
		"a":    {meet}, "b": {meet}, "c": {meet}, "d": {say("D")},
	})
	b.Limits.Parallel = 3
	outcome := b.run(traces.Done)
	working, most := 0, 0
	for _, event := range b.events {
		if event.Run != outcome.Run {
			working += map[string]int{"run_start": 1, "run_end": -1}[event.Type]
			most = max(most, working)
			contains(t, event.Tag, "cordon_subagent:explore:"+event.Run)
		}
	}
	if outcome.Answer != "A|B|C|D" || most != 3 || len(b.traceFiles()) != 5 {
		t.Errorf("answer %q, %d at once, %d traces", outcome.Answer, most, len(b.traceFiles()))
	}
}

func TestChildSeesOnlyItsTaskAndCannotWriteOrDelegate(t *testing.T) {
	b := newBench(t, plays{
		"main": {calls(delegate("explore", "look")), echo},
		"look": {calls(delegate("general", "x"), create("b.txt"), sh("touch b.txt"), sh(hiddenWrite)), echo},
	})
	b.write("write.sh", writeScript)
	b.Mode = policy.ModeAuto
	contains(t, b.run(traces.Done).Answer, `"run_agent" is not one of`, `"write_file" is not one of`, "|Refused, not run", "the sandbox refused")
	b.expectFile("b.txt", "")
	first := b.requests[1]
	delegates := slices.ContainsFunc(first.Tools, func(tool model.Tool) bool { return tool.Name == policy.RunAgent })
	if len(first.Messages) != 1 || first.System == b.requests[0].System || delegates {
		t.Errorf("the child's first request: %+v", first)
	}
}

func TestChildrenAreNotReorderedAgainstWrites(t *testing.T) {
	edit := func(from, to string) model.Call { return use("edit_file", "path", "a.txt", "old", from, "new", to) }
	b := newBench(t, plays{
		"main": {calls(edit("one", "two"), delegate("explore", "cat"), edit("two", "three"), delegate("explore", "cat")), echo},
		"cat":  {calls(sh("cat a.txt")), echo},
	})
	b.Mode = policy.ModeAuto
	contains(t, b.run(traces.Done).Answer, "|two\n[exit code 0]|", "|three\n[exit code 0]")
}

func TestChildFailureIsAResult(t *testing.T) {
	b := newBench(t, plays{
		"main": {calls(delegate("explore", "unscripted"), delegate("nobody", "x"), delegate("explore", "fine")), echo},
		"fine": {say("all well")},
	})
	contains(t, b.run(traces.Done).Answer, "status failed", "no play for", "the agents are coder, explore, general", "|all well")
}

func TestChildAtALimitMakesTheTaskIncomplete(t *testing.T) {
	b := newBench(t, plays{"main": {calls(delegate("explore", "loop")), echo}, "loop": {calls(use("list_tree"))}})
	b.Limits.Turns = 2
	outcome := b.run(traces.Incomplete)
	contains(t, outcome.Answer, "status incomplete", "2 turns")
	contains(t, outcome.Reason, "explore run", "2 turns")
}

func TestEndlessDelegationHitsTheLimit(t *testing.T) {
	b := newBench(t, plays{"main": {calls(delegate("explore", "a"), delegate("explore", "a"))}, "a": {say("A")}})
	b.Limits = supervisor.Limits{Turns: 4, Dispatches: 3}
	contains(t, b.run(traces.Incomplete).Reason, "4 turns", "3 subagents")
	if n := len(b.traceFiles()); n != 4 {
		t.Errorf("%d traces", n)
	}
}

func TestLongAnswerIsCutForTheCallerOnly(t *testing.T) {
	long := strings.Repeat("word ", 1000)
	b := newBench(t, plays{"main": {calls(delegate("explore", "a")), echo}, "a": {say(long)}})
	b.Limits.ResultBytes = 1024
	answer := b.run(traces.Done).Answer
	kept := slices.ContainsFunc(bodies[traces.RunEnd](b), func(end traces.RunEnd) bool { return end.Answer == long })
	if len(answer) > 1024 || !strings.Contains(answer, "left out") || !kept {
		t.Errorf("kept in the trace: %v; the caller got %q", kept, answer)
	}
}

func TestNamedAgentRunsDirectly(t *testing.T) {
	b := newBench(t, plays{"main": {calls(create("b.txt")), echo}})
	b.Mode = policy.ModeAuto
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: "main", Agent: "explore"})
	must(t, err)
	contains(t, outcome.Answer, "Refused")
	if start := bodies[traces.RunStart](b)[0]; start.Agent != "explore" || start.Tier != "read-only" || b.events[0].Tag != "cordon_main:"+outcome.Run {
		t.Errorf("%+v, tag %s", start, b.events[0].Tag)
	}
}

func TestCancellationClosesEveryTrace(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := func(ctx context.Context, request model.Request) (model.Reply, error) {
		cancel()
		return hang(ctx, request)
	}
	b := newBench(t, plays{
		"main": {calls(delegate("explore", "hang"), delegate("explore", "stop"), delegate("explore", "queued"), create("b.txt"))},
		"hang": {hang}, "stop": {stop},
	})
	b.Mode, b.Limits.Parallel = policy.ModeAuto, 2
	outcome, err := b.session().Run(ctx, supervisor.Task{Text: "main"})
	must(t, err)
	statuses := []traces.Status{outcome.Status}
	for _, end := range bodies[traces.RunEnd](b) {
		statuses = append(statuses, end.Status)
	}
	if fmt.Sprint(statuses) != "[stopped stopped stopped stopped]" || len(bodies[traces.ToolCall](b)) != len(bodies[traces.ToolResult](b)) {
		t.Errorf("statuses %v, results %+v", statuses, bodies[traces.ToolResult](b))
	}
	b.expectFile("b.txt", "")
}

func TestSlowReaderHoldsUpNoRun(t *testing.T) {
	answered := make(chan struct{})
	b := newBench(t, plays{"main": {calls(use("list_tree")), func(ctx context.Context, request model.Request) (model.Reply, error) {
		close(answered)
		return echo(ctx, request)
	}}})
	var last traces.Event
	b.OnEvent = func(event traces.Event) { <-answered; last = event }
	if b.run(traces.Done); last.Type != "run_end" {
		t.Errorf("Run returned after the event %s", last.Type)
	}
}
