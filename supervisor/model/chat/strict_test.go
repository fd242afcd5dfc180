package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/modeltest"
)

type wireRequest struct {
	Stream   bool
	Messages []struct {
		Role    string
		Content *string
		CallID  string                             `json:"tool_call_id"`
		Details []struct{ Text, Signature string } `json:"reasoning_details"`
		Calls   []struct {
			ID       string
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []struct {
		Function struct {
			Name       string
			Parameters struct{ Type string }
		}
	}
}

func TestConversations(t *testing.T) {
	modeltest.Run(t, modeltest.Dialect{Read: read, Write: write, Connect: func(t *testing.T, url string) model.Model { return connect(t, "openai", url) }})
}

func read(r *http.Request, body []byte) (h modeltest.Heard, err error) {
	var req wireRequest
	err = json.Unmarshal(body, &req)
	refuse := func(wrong bool, why string) {
		if wrong {
			err = errors.Join(err, errors.New(why))
		}
	}
	refuse(r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+modeltest.Key || !req.Stream, "path or headers")
	for _, tool := range req.Tools {
		refuse(tool.Function.Parameters.Type != "object", "tool schema")
		h.Tools = append(h.Tools, tool.Function.Name)
	}
	for _, m := range req.Messages {
		refuse(m.Content == nil && len(m.Calls) == 0, "no content")
		switch text := *cmp.Or(m.Content, new(string)); {
		case m.Role == "system":
			h.System += text
		case m.Role == "tool":
			h.Items = append(h.Items, modeltest.Item{Kind: "result", ID: m.CallID, Text: text})
		case text != "":
			h.Items = append(h.Items, modeltest.Item{Kind: m.Role, Text: text})
		}
		for _, d := range m.Details {
			refuse(d.Signature == "", "reasoning without its signature")
			h.Signatures = append(h.Signatures, d.Signature)
		}
		for _, c := range m.Calls {
			h.Items = append(h.Items, modeltest.Item{Kind: "call", ID: c.ID, Text: c.Function.Name + " " + c.Function.Arguments})
		}
	}
	return h, err
}

// write signs reasoning as OpenRouter does.
func write(turn modeltest.Turn) (events []string) {
	var chunks []string
	for _, r := range turn.Reasoning {
		chunks = append(chunks, delta(fmt.Sprintf(`"reasoning":%q,"reasoning_details":[{"type":"reasoning.text","index":0,"text":%[1]q}]`, string(r))))
	}
	if turn.Signature != "" {
		chunks = append(chunks, delta(fmt.Sprintf(`"reasoning_details":[{"type":"reasoning.text","index":0,"signature":%q}]`, turn.Signature)))
	}
	chunks = append(chunks, delta(fmt.Sprintf(`"content":%q`, turn.Text)))
	for i, c := range turn.Calls {
		chunks = append(chunks, piece(fmt.Sprintf("%d|%s|%s|", i, c.ID, c.Name)), piece(fmt.Sprintf("%d|||%s", i, c.Arguments)))
	}
	u := turn.Usage
	chunks = append(chunks, finish(cmp.Or(map[model.Stop]string{model.CutOff: "length", model.Refused: "content_filter"}[turn.Stop], "stop")),
		fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`, u.Input, u.Output, u.Cached), "[DONE]")
	for _, c := range chunks {
		events = append(events, "data: "+c+"\n\n")
	}
	return events
}
