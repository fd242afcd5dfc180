package responses

import (
	"encoding/json"
	"strings"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

// A turn gathers the events of one reply. Deltas are for showing; the finished items are the reply.
type turn struct {
	req             model.Request
	text, reasoning stretch
	done            []json.RawMessage
	opened          int // how many calls were begun
	end             *response
	size            int
}

// A stretch is streamed text that comes in sections.
type stretch struct {
	strings.Builder
	parted bool
}

func (s *stretch) add(delta string) string {
	if delta == "" {
		return ""
	}
	if s.parted && s.Len() > 0 {
		delta = gap + delta
	}
	s.parted = false
	s.WriteString(delta)
	return delta
}

type event struct {
	Type     string
	Delta    string
	Item     json.RawMessage
	Response response
}

type response struct {
	Status     string
	Error      json.RawMessage
	Output     []json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cache  struct {
			Read    int64 `json:"cached_tokens"`
			Written int64 `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		Thought struct {
			Tokens int64 `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	}
}

func (t *turn) add(data []byte) error {
	var e event
	_ = json.Unmarshal(data, &e) // The SDK has parsed it, and an unknown event may use these names otherwise.
	t.size += len(e.Delta) + len(e.Item)
	if err := transport.CheckSize(t.size); err != nil {
		return err
	}
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		t.req.Emit(model.Delta{Text: t.text.add(e.Delta)})
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		t.req.Emit(model.Delta{Reasoning: t.reasoning.add(e.Delta)})
	case "response.reasoning_summary_part.added":
		t.reasoning.parted = true
	case "response.output_item.added":
		t.text.parted = true
		if it := (item{}); json.Unmarshal(e.Item, &it) == nil && it.Type == "function_call" {
			t.opened++
		}
	case "response.output_item.done":
		t.done = append(t.done, e.Item)
	case "response.completed":
		t.end = &e.Response
	case "response.incomplete":
		t.end, e.Response.Status = &e.Response, "incomplete"
	case "response.failed":
		return &transport.StatusError{Body: e.Response.Error}
	case "error":
		return &transport.StatusError{Body: data}
	}
	return nil
}
