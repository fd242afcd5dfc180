package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func (b *bench) tell(s *Session, task string) Outcome {
	b.Helper()
	outcome, err := s.Run(b.Context(), Task{Text: task})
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
	files, _ := filepath.Glob(filepath.Join(s.shared.sessionDir(), "*.history"))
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
	_, err := b.session().Run(ctx, Task{Text: "main", Agent: "explore"})
	must(t, err)
	b.Resume = LastSession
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
	outcome, err := b.session().Run(t.Context(), Task{Text: "main"})
	if !errors.Is(err, ErrProvider) || len(b.requests) != 1 {
		t.Errorf("got %v after %d requests", err, len(b.requests))
	}
	contains(t, outcome.Reason, "shorten the task")
}
