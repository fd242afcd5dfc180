package supervisor_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/internal/run"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func detach(agent, task string) model.Call {
	return model.Call{Name: "run_agent", Arguments: fmt.Sprintf(`{"agent":%q,"task":%q,"background":true}`, agent, task)}
}

// latch gives a turn that opens it, and one that waits until it is open.
func latch(opening, waiting turn) (opener, waiter turn) {
	open, release := context.WithCancel(context.Background())
	return func(ctx context.Context, request model.Request) (model.Reply, error) {
		release()
		return opening(ctx, request)
	}, once(func() bool { return open.Err() != nil }, waiting)
}

// stopNth stops background runs, counted in the order of their start, by a prefix of their ids.
func stopNth(positions ...int) turn {
	return func(ctx context.Context, request model.Request) (model.Reply, error) {
		ids := regexp.MustCompile(`Started background run (\w{8})`).FindAllStringSubmatch(heard(request), -1)
		var stops []model.Call
		for _, n := range positions {
			stops = append(stops, use("stop_agent", "id", ids[n][1]))
		}
		return calls(stops...)(ctx, request)
	}
}

// endings counts the runs by status.
func (b *bench) endings() string {
	count := map[traces.Status]int{}
	for _, end := range bodies[traces.RunEnd](b) {
		count[end.Status]++
	}
	return fmt.Sprint(count)
}

func TestBackgroundResultArrivesExactlyOnce(t *testing.T) {
	wait, named := use("wait_agent"), use("wait_agent", "id", "explore")
	for name, c := range map[string]struct {
		second, rest turn
	}{
		"waited for":         {calls(named, named, wait, use("stop_agent", "id", "explore")), recite},
		"during other work":  {calls(use("list_tree")), until("FOUND", sh("sleep 0.05"))},
		"after an early end": {say("nothing yet"), recite},
	} {
		t.Run(name, func(t *testing.T) {
			// The child can end only once its caller has had another turn.
			second, child := latch(c.second, say("FOUND"))
			b := newBench(t, plays{"main": {calls(detach("explore", "look")), second, c.rest}, "look": {child}})
			answer := b.run(traces.Done).Answer
			id := bodies[traces.Dispatch](b)[0].Child
			contains(t, answer, "Started background run "+id, "not the user's words", "FOUND", id)
			deliveries := bodies[traces.Delivery](b)
			if strings.Count(answer, "FOUND") != 1 || len(deliveries) != 1 || deliveries[0].Child != id {
				t.Errorf("deliveries %+v, answer %q", deliveries, answer)
			}
		})
	}
}

func TestManyLongResultsEachArriveOnceAndWhole(t *testing.T) {
	p := plays{}
	var starts []model.Call
	for i := range 7 {
		task := fmt.Sprint("task", i)
		p[task] = []turn{say(strings.Repeat("x", 600) + "<" + task + ">" + strings.Repeat("x", 600))}
		starts = append(starts, detach("explore", task))
	}
	p["main"] = []turn{calls(append(starts, use("wait_agent"))...), recite}
	b := newBench(t, p)
	b.Limits = supervisor.Limits{Parallel: 2, ResultBytes: 2048}
	found := regexp.MustCompile(`<task\d>`).FindAllString(b.run(traces.Done).Answer, -1)
	if slices.Sort(found); len(found) != 7 || len(slices.Compact(found)) != 7 {
		t.Errorf("found %q", found)
	}
}

func TestStopEndsOneRunAndItsProcesses(t *testing.T) {
	doomed, doomedAlive := sleeper(3)
	spared, sparedAlive := sleeper(4)
	var left string
	count, finish := latch(calls(use("wait_agent")), say("SPARED"))
	b := newBench(t, plays{
		"main": {
			calls(detach("general", "doomed"), detach("general", "spared"), detach("explore", "queued")),
			once(func() bool { return doomedAlive() == 2 && sparedAlive() == 1 }, stopNth(2, 0)),
			func(ctx context.Context, request model.Request) (model.Reply, error) {
				left = fmt.Sprint(doomedAlive(), sparedAlive())
				return count(ctx, request)
			},
			recite,
		},
		"doomed": {calls(bg(doomed), sh(doomed))},
		"spared": {calls(bg(spared)), finish},
	})
	b.Mode, b.Limits.Parallel = policy.ModeAuto, 2
	contains(t, b.run(traces.Done).Answer, "(explore) ended with status stopped", "(general) ended with status stopped", "SPARED")
	if left != "0 1" || b.endings() != "map[done:2 stopped:2]" {
		t.Errorf("alive after the stop: %s; runs: %s", left, b.endings())
	}
}

func TestStopWithdrawsAQuestion(t *testing.T) {
	asking := make(chan struct{})
	b := newBench(t, plays{
		"main":  {calls(detach("general", "write")), once(func() bool { return run.Ended(asking) }, calls(use("stop_agent", "id", "general"))), echo},
		"write": {calls(create("b.txt"))},
	})
	b.Approver = func(ctx context.Context, _ supervisor.ApprovalRequest) (supervisor.Answer, error) {
		close(asking)
		<-ctx.Done()
		return supervisor.Answer{Allow: true}, nil
	}
	contains(t, b.run(traces.Done).Answer, "status stopped")
	b.expectFile("b.txt", "")
}

func TestWaitNamesWhatItCannotFindOrFinish(t *testing.T) {
	b := newBench(t, plays{"hang": {hang}, "main": {calls(
		use("wait_agent"), detach("explore", "hang"), detach("explore", "hang"), detach("nobody", "x"),
		use("stop_agent", "id", "explore"), use("wait_agent", "id", "zz"), model.Call{Name: "wait_agent", Arguments: `{"timeout":1}`},
	), stopNth(0, 1), recite}})
	contains(t, b.run(traces.Done).Answer, "No background run is going", "no agent is named", "more than one", `matches "zz"`,
		"Still going", "status stopped", "|", "status stopped")
}

func TestEndlessWorkIsIncompleteForTheWholeTree(t *testing.T) {
	start := calls(detach("explore", "child"), detach("explore", "child"))
	for name, c := range map[string]struct {
		main, child     []turn
		limits          supervisor.Limits
		reason, endings string
	}{
		"delegates without end": {[]turn{start}, []turn{hang}, supervisor.Limits{Turns: 4, Dispatches: 3, Parallel: 2}, "3 subagents", "map[incomplete:1 stopped:3]"},
		"child never stops":     {[]turn{start, say("done")}, []turn{calls(use("list_tree"))}, supervisor.Limits{Turns: 4}, "4 turns", "map[incomplete:3]"},
		"child never answers":   {[]turn{start, say("done")}, []turn{hang}, supervisor.Limits{Timeout: 500 * time.Millisecond}, "time limit", "map[incomplete:3]"},
		"child delegates":       {[]turn{start, say("done")}, []turn{start}, supervisor.Limits{Turns: 3}, "3 turns", "map[incomplete:3]"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, plays{"main": c.main, "child": c.child})
			b.Limits = c.limits
			contains(t, b.run(traces.Incomplete).Reason, c.reason)
			if b.endings() != c.endings {
				t.Errorf("runs: %s", b.endings())
			}
		})
	}
}

func TestBackgroundFailureIsAResultAndCallerFailureEndsTheRest(t *testing.T) {
	broken := func(_ context.Context, request model.Request) (model.Reply, error) {
		return model.Reply{}, fmt.Errorf("broke after %s", heard(request))
	}
	b := newBench(t, plays{"hang": {hang}, "main": {
		calls(detach("general", "hang"), detach("explore", "unscripted"), use("wait_agent", "id", "explore")), broken,
	}})
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: "main"})
	contains(t, outcome.Reason, "status failed", "no play for")
	if err == nil || b.endings() != "map[failed:2 stopped:1]" {
		t.Errorf("%v; runs: %s", err, b.endings())
	}
}
