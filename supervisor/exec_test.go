package supervisor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

const testKey = "sk-test-0123456789abcdef"

func TestExecPassesBytesThroughAndBoundsTheTrace(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	b := newBench(t, nil)
	b.Model, b.Limits.ResultBytes = nil, 1024
	input := strings.Repeat(testKey+"\xff", 10_000)
	var stdout, stderr bytes.Buffer
	outcome, err := b.session().Exec(t.Context(), supervisor.Exec{
		Args: []string{"sh", "-c", "cat; echo oops >&2; exit 7"}, Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil || outcome.Result.ExitCode != 7 || stdout.String() != input || stderr.String() != "oops\n" {
		t.Fatalf("%+v, %v, %d bytes, stderr %q", outcome, err, stdout.Len(), &stderr)
	}
	if result := bodies[traces.ToolResult](b)[0]; len(result.Output) > 1024 || *result.ExitCode != 7 || strings.Contains(result.Output, "sk-") {
		t.Errorf("%+v", result)
	}
	if start := bodies[traces.RunStart](b)[0]; start.Agent != "exec" || start.Task != "sh -c 'cat; echo oops >&2; exit 7'" {
		t.Errorf("%+v", start)
	}
}

func TestExecWritesOnlyWhenAsked(t *testing.T) {
	for write, want := range map[bool]string{false: "", true: "new\n"} {
		b := newBench(t, nil)
		_, err := b.session().Exec(t.Context(), supervisor.Exec{Args: []string{"sh", "-c", writeScript}, Write: write})
		must(t, err)
		b.expectFile("b.txt", want)
		if result := bodies[traces.ToolResult](b)[0]; slices.Contains(result.Changed, "b.txt") != write || (len(result.Refused) == 0) != write {
			t.Errorf("write %v: %+v", write, result)
		}
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestStoppedCommandKeepsItsOutput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := newBench(t, nil)
	_, err := b.session().Exec(ctx, supervisor.Exec{Args: []string{"sh", "-c", "echo early; sleep 600"}, Stdout: onWrite(cancel)})
	if !errors.Is(err, context.Canceled) || bodies[traces.RunEnd](b)[0].Status != traces.Stopped {
		t.Errorf("got %v", err)
	}
	contains(t, bodies[traces.ToolResult](b)[0].Output, "early\n[interrupted")
}

func TestKeysReachNoModelAndNoTrace(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", testKey)
	b := newBench(t, plays{"use [masked OPENROUTER_API_KEY]": {
		calls(use("read_file", "path", "notes"), sh("cat notes"), sh("echo "+testKey)),
		func(context.Context, model.Request) (model.Reply, error) {
			return model.Reply{}, errors.New("bad key " + testKey)
		},
	}})
	b.write("notes", testKey+"\n")
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: "use " + testKey})
	if !errors.Is(err, supervisor.ErrProvider) || len(b.requests) != 2 {
		t.Fatalf("%v after %d requests", err, len(b.requests))
	}
	trace, readErr := os.ReadFile(b.traceFiles()[0])
	must(t, readErr)
	for _, text := range []string{string(trace), fmt.Sprint(b.requests[1].Messages), outcome.Reason, err.Error()} {
		if strings.Contains(text, testKey) || !strings.Contains(text, "[masked OPENROUTER_API_KEY]") {
			t.Errorf("not masked: %s", text)
		}
	}
}

func TestRunsCannotReadTraces(t *testing.T) {
	b := newBench(t, nil)
	var out bytes.Buffer
	_, err := b.session().Exec(t.Context(), supervisor.Exec{Args: []string{"true"}})
	must(t, err)
	outcome, err := b.session().Exec(t.Context(), supervisor.Exec{Args: []string{"cat", b.traceFiles()[0]}, Stdout: &out})
	if err != nil || outcome.Result.ExitCode == 0 || strings.Contains(out.String(), "run_start") {
		t.Errorf("%+v, %v: %s", outcome, err, &out)
	}
}
