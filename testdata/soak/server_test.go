package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// roundsPerTask is how often the orchestrator delegates before it answers.
const roundsPerTask = 50

// server speaks Chat Completions, fails one request in ten, and counts what it served.
type server struct {
	t *testing.T

	mu                      sync.Mutex
	requests, turns, rounds int
	commands                int
	input, output           int64
	samples                 []sample
}

type request struct {
	Tools    []json.RawMessage
	Messages []struct {
		Role      string
		Answers   string                `json:"tool_call_id"`
		ToolCalls []struct{ ID string } `json:"tool_calls"`
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var req request
	if err := json.Unmarshal(body, &req); err != nil || !paired(req) {
		s.t.Errorf("a bad request (%v): %s", err, body)
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	if s.requests++; s.requests%10 == 0 {
		s.fail(w)
		return
	}
	delta, finish := s.next(req, string(body))
	input, output := int64(len(body)/4), int64(len(delta)/4)
	s.turns, s.input, s.output = s.turns+1, s.input+input, s.output+output
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s,"finish_reason":%q}]}`+"\n\n", delta, finish)
	fmt.Fprintf(w, `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", input, output)
}

func (s *server) fail(w http.ResponseWriter) {
	switch s.requests / 10 % 3 {
	case 0:
		http.Error(w, `{"error":{"message":"slow down"}}`, http.StatusTooManyRequests)
	case 1:
		http.Error(w, `{"error":{"message":"oops"}}`, http.StatusInternalServerError)
	default: // a whole call, in a stream that then breaks
		fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"tool_calls":[%s]}}]}`+"\n\n", s.call(0, "shell", `{"command":"echo broken"}`))
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func (s *server) next(req request, body string) (delta, finish string) {
	switch {
	case len(req.Tools) == 0:
		return `{"content":"A summary."}`, "stop"
	case strings.Contains(body, `"name":"run_agent"`):
		s.samples = append(s.samples, measure()) // No subagent is at work now, so samples are comparable.
		if s.rounds++; s.rounds%roundsPerTask == 0 {
			return `{"content":"Done."}`, "stop"
		}
		const task = `{"agent":"explore","task":"look around"}`
		return `{"tool_calls":[` + s.call(0, "run_agent", task) + "," + s.call(1, "run_agent", task) + "]}", "tool_calls"
	case req.Messages[len(req.Messages)-1].Role == "user":
		s.commands++
		return `{"tool_calls":[` + s.call(0, "shell", `{"command":"ls | wc -l"}`) + "]}", "tool_calls"
	}
	return fmt.Sprintf(`{"content":%q}`, strings.Repeat("A finding. ", 100)), "stop"
}

func (s *server) call(index int, tool, arguments string) string {
	return fmt.Sprintf(`{"index":%d,"id":"call_%d_%[1]d","type":"function","function":{"name":%[3]q,"arguments":%[4]q}}`, index, s.requests, tool, arguments)
}

// paired checks that each call is answered once, at once and in order.
func paired(req request) bool {
	var open []struct{ ID string }
	for _, m := range req.Messages {
		switch {
		case m.Role != "tool" && len(open) == 0:
			open = m.ToolCalls
		case len(open) > 0 && m.Answers == open[0].ID:
			open = open[1:]
		default:
			return false
		}
	}
	return len(open) == 0
}
