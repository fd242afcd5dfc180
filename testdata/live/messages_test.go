package live

import (
	"encoding/json"
	"errors"
	"fmt"
)

var messages = protocol{
	name:      "messages",
	model:     "anthropic:live",
	env:       func(url string) []string { return []string{"ANTHROPIC_BASE_URL=" + url} },
	constrain: constrainMessages,
	observe:   observeMessages,
}

// constrainMessages begins the reply for the model, as the server takes no grammar or bias by this API.
func constrainMessages(request []byte, m move) ([]byte, error) {
	var body object
	var sent struct {
		Tools    []struct{ Name string }
		Messages []object
	}
	if err := errors.Join(json.Unmarshal(request, &body), json.Unmarshal(request, &sent)); err != nil {
		return nil, err
	}
	body["max_tokens"] = 200
	begin := func(text string) {
		body["messages"] = append(sent.Messages, object{"role": "assistant", "content": text})
	}
	if m.tool == "" {
		begin("It is a")
		delete(body, "tools")
		body["stop_sequences"] = []string{".", ",", "\n", `"`}
		return json.Marshal(body)
	}
	for _, tool := range sent.Tools {
		if tool.Name == m.tool {
			begin("@")
			body["stop_sequences"] = []string{"@"} // or it would call again
			body["tools"], body["tool_choice"] = []object{{"name": m.tool, "input_schema": m.schema()}}, object{"type": "any"}
			return json.Marshal(body)
		}
	}
	return nil, fmt.Errorf("the request does not offer %s", m.tool)
}

type messagesUsage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cache_read_input_tokens"`
	Output int64 `json:"output_tokens"`
}

type messagesEvent struct {
	Type    string
	Message struct{ Usage messagesUsage }
	Block   struct{ ID string } `json:"content_block"`
	Delta   struct{ Type, Text string }
	Usage   messagesUsage
}

func observeMessages(request, response []byte) (observation, error) {
	o := observation{results: map[string]string{}}
	var sent struct {
		Messages []struct {
			Content []struct {
				CallID  string `json:"tool_use_id"`
				Content []struct{ Text string }
			}
		}
	}
	if err := json.Unmarshal(request, &sent); err != nil {
		return o, err
	}
	for _, m := range sent.Messages {
		for _, block := range m.Content {
			for _, part := range block.Content {
				o.results[block.CallID] += part.Text
			}
		}
	}
	err := eachEvent(response, func(e messagesEvent) {
		o.text, o.callID = o.text+e.Delta.Text, o.callID+e.Block.ID
		switch u := e.Message.Usage; {
		case e.Type == "message_start":
			o.input, o.cached = u.Input+u.Cached, u.Cached
		case e.Type == "message_delta":
			o.output = e.Usage.Output
		case e.Delta.Type == "input_json_delta":
			o.fragments++
		}
	})
	return o, err
}
