package supervisor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func (b *bench) tell(s *supervisor.Session, task string) supervisor.Outcome {
	b.Helper()
	outcome, err := s.Run(b.Context(), supervisor.Task{Text: task})
	if err != nil || outcome.Status != traces.Done {
		b.Fatalf("got %+v, %v", outcome, err)
	}
	return outcome
}

func TestHistoryAndNativeDataCarryOver(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	signed := model.Native{Provider: "test", Data: []byte(`[ {"signature": "<a&b>"} ]`)}
	b := newBench(t, plays{"main": {
		reply(model.Reply{Text: "one", Native: signed}),
		reply(model.Reply{Text: "two " + testKey, Native: model.Native{Provider: "test", Data: []byte(`"` + testKey + `"`)}}),
		say("three"),
	}})
	s := b.session()
	b.tell(s, "main")
	b.tell(s, "second "+testKey)
	b.Resume = s.ID()[:6]
	b.tell(b.session(), "third")
	got := b.requests[2].Messages
	contains(t, history.Transcript("", got, 1<<20), "main", "one", "second [masked", "two [masked", "third")
	if string(got[1].Native.Data) != string(signed.Data) || got[1].Native.Provider != "test" {
		t.Errorf("the native data became %s", got[1].Native.Data)
	}
	files, _ := filepath.Glob(filepath.Join(sessionDir(s), "*.history"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), testKey) {
			t.Errorf("%s holds the key", file)
		}
	}
	if len(files) != 3 {
		t.Errorf("the histories are %v", files)
	}
}

func TestResumeKeepsTheAgentOfASessionStoppedAtOnce(t *testing.T) {
	b := newBench(t, plays{"main": {say("hi")}})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := b.session().Run(ctx, supervisor.Task{Text: "main", Agent: "explore"})
	must(t, err)
	b.Resume = supervisor.LastSession
	b.tell(b.session(), "again")
	if got := b.requests[0]; got.Agent != "explore" || len(got.Messages) != 3 {
		t.Errorf("%s got %+v", got.Agent, got.Messages)
	}
}

func TestLongHistoriesAreCompacted(t *testing.T) {
	const limit = 60000 // bytes
	for cause, tokens := range map[string]int{"near_limit": limit / 3, "context_full": 0} {
		for _, by := range []string{"model", "excerpt"} {
			b, reads := newBench(t, nil), 0
			b.write("big.txt", strings.Repeat("a line of the file\n", 400))
			b.Limits.Context = tokens
			b.Model = turn(func(_ context.Context, request model.Request) (model.Reply, error) {
				switch {
				case history.Size(request.Messages...) > limit:
					return model.Reply{}, &model.Error{Fault: model.ContextFull}
				case len(request.Tools) == 0 && by == "model":
					return model.Reply{Text: "THE SUMMARY"}, nil
				case len(request.Tools) == 0:
					return model.Reply{}, errors.New("no summary")
				case reads == 15:
					return model.Reply{Text: request.Messages[0].Text}, nil
				}
				reads++
				return model.Reply{Calls: []model.Call{{ID: fmt.Sprint(reads), Name: "read_file", Arguments: `{"path":"big.txt"}`}}}, nil
			})
			s := b.session()
			summary := map[string]string{"model": "THE SUMMARY", "excerpt": "call: read_file"}[by]
			contains(t, b.tell(s, "the task").Answer, "the task", summary)
			events := bodies[traces.Compaction](b)
			if len(events) == 0 || events[0].Cause != cause || events[0].By != by || len(bodies[traces.ToolResult](b)) != 15 {
				t.Fatalf("%s by %s: got %+v", cause, by, events)
			}
			b.tell(s, "a later task")
			_, err := s.Compact(t.Context())
			must(t, err)
			if len(bodies[traces.Compaction](b)) == len(events) {
				t.Error("Compact did nothing")
			}
			contains(t, b.tell(s, "the last task").Answer, "the task")
		}
	}
}

func TestATaskThatCannotFitFailsAndSaysSo(t *testing.T) {
	b := newBench(t, plays{"main": {func(context.Context, model.Request) (model.Reply, error) {
		return model.Reply{}, &model.Error{Fault: model.ContextFull}
	}}})
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: "main"})
	if !errors.Is(err, supervisor.ErrProvider) || len(b.requests) != 1 {
		t.Errorf("got %v after %d requests", err, len(b.requests))
	}
	contains(t, outcome.Reason, "shorten the task")
}

func TestHistoryGrowsWithTheConversation(t *testing.T) {
	const tasks, answer = 12, 10_000
	t.Setenv("OPENAI_API_KEY", testKey)
	b := newBench(t, nil)
	b.Model = turn(func(_ context.Context, request model.Request) (model.Reply, error) {
		return model.Reply{Text: fmt.Sprint(len(request.Messages), " ", testKey, strings.Repeat(" word", answer/5))}, nil
	})
	s := b.session()
	for i := range tasks {
		if got, want := b.tell(s, "task").Answer, fmt.Sprint(2*i+1, " "); !strings.HasPrefix(got, want) {
			t.Fatalf("task %d came with %.3s messages", i, got)
		}
	}
	files, _ := filepath.Glob(filepath.Join(sessionDir(s), "*.history"))
	var size int64
	for _, file := range files {
		info, err := os.Stat(file)
		must(t, err)
		size += info.Size()
	}
	if size < tasks*answer || size > tasks*answer*11/10 {
		t.Errorf("%d answers of %d bytes take %d", tasks, answer, size)
	}
}

func TestASecretThatWasLearnedLaterStaysMasked(t *testing.T) {
	const value = "zq81-plain-looking-value-77"
	b := newBench(t, plays{"main": {say("it is " + value), say("two"), say("three")}})
	b.tell(b.session(), "main")
	b.Resume = supervisor.LastSession
	b.write(".env", "API_TOKEN="+value+"\n")
	b.tell(b.session(), "second")
	must(t, os.Remove(filepath.Join(b.Project.Root, ".env")))
	b.tell(b.session(), "third")
	contains(t, b.requests[2].Messages[1].Text, "it is [masked")
}
