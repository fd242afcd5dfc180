package live

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// object is JSON that the relay passes on without knowing all of its fields.
type object = map[string]any

// endOfTurn is the id of the model's <|im_end|> token.
const endOfTurn = "2"

// sentence is the grammar of an answer.
const sentence = `root ::= [A-Z] [a-z ]{8,40} "."`

var chatCompletions = protocol{
	name:      "chat-completions",
	model:     "openai:live",
	env:       func(url string) []string { return []string{"OPENAI_BASE_URL=" + url + "/v1"} },
	constrain: constrainChat,
	observe:   observeChat,
}

type chatRequest struct {
	Tools    []struct{ Function struct{ Name string } }
	Messages []struct {
		Content    string
		ToolCallID string `json:"tool_call_id"`
	}
}

func constrainChat(request []byte, m move) ([]byte, error) {
	var body object
	var sent chatRequest
	if err := errors.Join(json.Unmarshal(request, &body), json.Unmarshal(request, &sent)); err != nil {
		return nil, err
	}
	body["max_tokens"] = 200
	if m.tool == "" {
		body["tool_choice"], body["grammar"] = "none", sentence
		return json.Marshal(body)
	}
	for _, tool := range sent.Tools {
		if tool.Function.Name == m.tool {
			body["tools"] = []object{{"type": "function", "function": object{"name": m.tool, "parameters": m.schema()}}}
			forceCall(body)
			return json.Marshal(body)
		}
	}
	return nil, fmt.Errorf("the request does not offer %s", m.tool)
}

func forceCall(body object) {
	// "required" allows prose before the call and more calls after it. The bias
	// opens a call at once (see template.jinja) and ends the turn as soon as it may.
	body["tool_choice"], body["logit_bias"] = "required", object{"@": 100, endOfTurn: 200}
	body["parallel_tool_calls"] = false
}

// schema admits the move's arguments and no others.
func (m move) schema() object {
	properties := object{}
	for name, value := range m.arguments {
		properties[name] = object{"type": "string", "enum": []string{value}}
	}
	return object{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(properties)), "additionalProperties": false}
}

type chatChunk struct {
	Choices []struct {
		Delta struct {
			Content string
			Calls   []struct{ ID string } `json:"tool_calls"`
		}
	}
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func observeChat(request, response []byte) (observation, error) {
	o := observation{results: map[string]string{}}
	var sent chatRequest
	if err := json.Unmarshal(request, &sent); err != nil {
		return o, err
	}
	for _, m := range sent.Messages {
		if m.ToolCallID != "" {
			o.results[m.ToolCallID] = m.Content
		}
	}
	err := eachEvent(response, o.addChat)
	return o, err
}

func eachEvent[E any](stream []byte, visit func(E)) error {
	for line := range bytes.Lines(stream) {
		data, ok := bytes.CutPrefix(line, []byte("data: "))
		if !ok || bytes.HasPrefix(data, []byte("[DONE]")) {
			continue
		}
		var event E
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		visit(event)
	}
	return nil
}

func (o *observation) addChat(chunk chatChunk) {
	if u := chunk.Usage; u != nil {
		o.tokens = tokens{u.Prompt, u.Completion, u.Details.Cached}
	}
	for _, choice := range chunk.Choices {
		o.text += choice.Delta.Content
		for _, call := range choice.Delta.Calls {
			o.callID += call.ID
			o.fragments++
		}
	}
}
