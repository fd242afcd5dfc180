package supervisor_test

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// The classifier cannot see what a script in a file does.
const hiddenWrite, writeScript = "sh ./write.sh", "echo new > b.txt\n"

// answer makes the user give the same answer to everything, and returns what they were asked.
func (b *bench) answer(a supervisor.Answer) *[]supervisor.ApprovalRequest {
	var asked []supervisor.ApprovalRequest
	b.Approver = func(_ context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		asked = append(asked, request)
		return a, nil
	}
	return &asked
}

func TestApprovedEditAndCommand(t *testing.T) {
	b := newBench(t, plays{
		"main": {calls(delegate("general", "work")), echo},
		"work": {calls(
			sh("cat a.txt | head"), use("edit_file", "path", "a.txt", "old", "absent", "new", "two"),
			use("edit_file", "path", "a.txt", "old", "one", "new", "two"), sh("cp a.txt b.txt"),
		), echo},
	})
	asked := b.answer(supervisor.Answer{Allow: true})
	b.run(traces.Done)
	b.expectFile("b.txt", "two\n")
	if len(*asked) != 2 || (*asked)[0].Agent != "general" || (*asked)[1].Command != "cp a.txt b.txt" {
		t.Fatalf("asked: %+v", *asked)
	}
	contains(t, (*asked)[0].Diff, "-one", "+two")
}

func TestApprovalDoesNotCoverAFileThatChangedMeanwhile(t *testing.T) {
	b := newBench(t, plays{"main": {calls(create("a.txt")), echo}})
	b.Approver = func(context.Context, supervisor.ApprovalRequest) (supervisor.Answer, error) {
		b.write("a.txt", "the user's\n")
		return supervisor.Answer{Allow: true}, nil
	}
	b.run(traces.Done)
	b.expectFile("a.txt", "the user's\n")
}

func TestUnknownCommandAsksOnlyAfterRefusedWrites(t *testing.T) {
	for allow, want := range map[bool]string{true: "new\n", false: ""} {
		b := newBench(t, plays{"main": {calls(sh("sh ./fail.sh"), sh(hiddenWrite)), echo}})
		b.write("fail.sh", "exit 1\n")
		b.write("write.sh", writeScript)
		asked := b.answer(supervisor.Answer{Allow: allow, Reason: "not today"})
		answer := b.run(traces.Done).Answer
		if len(*asked) != 1 || !slices.Equal((*asked)[0].Paths, []string{"b.txt"}) {
			t.Errorf("asked: %+v", *asked)
		}
		if !allow {
			contains(t, answer, "not today", "the sandbox refused")
		}
		b.expectFile("b.txt", want)
	}
}

func TestNobodyToAsk(t *testing.T) {
	broken := func(context.Context, supervisor.ApprovalRequest) (supervisor.Answer, error) {
		return supervisor.Answer{Allow: true}, io.EOF
	}
	for _, approver := range []supervisor.Approver{nil, broken} {
		b := newBench(t, plays{
			"main": {calls(delegate("general", "work")), echo},
			"work": {calls(create("b.txt"), sh("touch b.txt"), sh("cat a.txt")), echo},
		})
		b.Approver = approver
		outcome := b.run(traces.Incomplete)
		contains(t, outcome.Answer, "status incomplete", "Denied", "--mode auto", "|Denied", "--mode auto", "|one")
		contains(t, outcome.Reason, "--mode auto")
		b.expectFile("b.txt", "")
		if approvals := bodies[traces.Approval](b); len(approvals) != 2 || approvals[0].By != "nobody" || approvals[0].Allowed {
			t.Errorf("approvals: %+v", approvals)
		}
	}
}

func TestEachAnswerReachesItsAsker(t *testing.T) {
	b := newBench(t, plays{
		"main": {calls(delegate("general", "x"), delegate("general", "y"), delegate("general", "z")), echo},
		"x":    {calls(create("x")), echo}, "y": {calls(create("y")), echo}, "z": {calls(create("z")), echo},
	})
	var asking atomic.Int32
	b.Approver = func(_ context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		if asking.Add(1) > 1 {
			t.Error("two questions at once")
		}
		defer asking.Add(-1)
		return supervisor.Answer{Allow: request.Paths[0] == "y", Reason: "no to " + request.Paths[0]}, nil
	}
	contains(t, b.run(traces.Done).Answer, "no to x|", "|Denied", "no to z")
	b.expectFile("x", "")
	b.expectFile("y", "new\n")
	b.expectFile("z", "")
}

func TestAllowOneDenyOneStopOne(t *testing.T) {
	start := func(task string) model.Call {
		return model.Call{Name: "run_agent", Arguments: `{"agent":"general","background":true,"task":"` + task + `"}`}
	}
	victim := make(chan string, 1)
	stop := func(ctx context.Context, request model.Request) (model.Reply, error) {
		return calls(use("stop_agent", "id", <-victim), use("wait_agent"))(ctx, request)
	}
	b := newBench(t, plays{
		"main": {calls(start("x"), start("y"), start("z")), stop, echo},
		"x":    {calls(create("x")), echo}, "y": {calls(create("y")), echo}, "z": {calls(create("z")), echo},
	})
	var paths []string
	b.Approver = func(ctx context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		if paths = append(paths, request.Paths[0]); len(paths) == 1 {
			victim <- request.Run
			<-ctx.Done()
		}
		return supervisor.Answer{Allow: len(paths) < 3, Reason: "no to " + request.Paths[0]}, nil
	}
	answer := b.run(traces.Done).Answer
	contains(t, answer, "status stopped", "no to "+paths[2])
	for i, want := range []string{"", "new\n", ""} {
		b.expectFile(paths[i], want)
	}
}

func TestAnswerAfterAStopAllowsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := newBench(t, plays{"main": {calls(create("b.txt")), echo}})
	b.Approver = func(context.Context, supervisor.ApprovalRequest) (supervisor.Answer, error) {
		cancel()
		return supervisor.Answer{Allow: true}, nil
	}
	if outcome, err := b.session().Run(ctx, supervisor.Task{Text: "main"}); err != nil || outcome.Status != traces.Stopped {
		t.Errorf("%+v, %v", outcome, err)
	}
	b.expectFile("b.txt", "")
}
