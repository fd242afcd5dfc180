package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const crowd = 64

// server speaks Chat Completions. Its orchestrator starts subagents, and each of those
// takes three turns: a shell call, a file call and an answer.
type server struct {
	subagents int
	// think is called before each turn of a subagent, from 0.
	think func(turn int)
	// dispatched and gathered are when the orchestrator's two requests came.
	dispatched, gathered atomic.Pointer[time.Time]
	answers              atomic.Int64
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	now, turn := time.Now(), bytes.Count(body, []byte(`"tool_call_id"`))
	var calls []string
	call := func(name, arguments string) {
		calls = append(calls, fmt.Sprintf(`{"index":%d,"id":"call_%[2]d_%[1]d","type":"function","function":{"name":%[3]q,"arguments":%[4]q}}`,
			len(calls), turn, name, arguments))
	}
	switch orchestrator := bytes.Contains(body, []byte(`"name":"run_agent"`)); {
	case orchestrator && turn == 0:
		s.dispatched.Store(&now)
		for range s.subagents {
			call("run_agent", `{"agent":"explore","task":"look around"}`)
		}
	case orchestrator:
		s.gathered.Store(&now)
	default:
		switch s.think(turn); turn {
		case 0:
			call("shell", `{"command":"true"}`)
		case 1:
			call("list_dir", `{"path":"."}`)
		default:
			s.answers.Add(1)
		}
	}
	delta, finish := `{"content":"Done."}`, "stop"
	if len(calls) > 0 {
		delta, finish = `{"tool_calls":[`+strings.Join(calls, ",")+`]}`, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s,"finish_reason":%q}]}`+"\n\ndata: [DONE]\n\n", delta, finish)
}

// delegate returns the time from the dispatch until the orchestrator has every answer.
func delegate(t *testing.T, subagents int, think func(turn int)) time.Duration {
	s := &server{subagents: subagents, think: think}
	listener := httptest.NewServer(s)
	defer listener.Close()
	p := newProject(t)
	p.env = []string{"OPENAI_BASE_URL=" + listener.URL}
	p.results("--model", "openai:bench", "--max-parallel", fmt.Sprint(crowd))
	if got := s.answers.Load(); got != int64(subagents) {
		t.Fatalf("%d of %d subagents answered", got, subagents)
	}
	return s.gathered.Load().Sub(*s.dispatched.Load())
}

func TestSubagents(t *testing.T) {
	with := func(subagents int) func() time.Duration {
		return func() time.Duration { return delegate(t, subagents, func(int) { time.Sleep(time.Second) }) }
	}
	row{"64 subagents of three turns", "one", 1.25}.compare(3, with(crowd), with(1))
}
