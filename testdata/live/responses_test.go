package live

import (
	"encoding/json"
	"errors"
	"fmt"
)

var responses = protocol{
	name:  "responses",
	model: "openai:live",
	env: func(url string) []string {
		return []string{"OPENAI_BASE_URL=" + url + "/v1", "CORDON_OPENAI_API=responses"}
	},
	constrain: constrainResponses,
	observe:   observeResponses,
}

type responsesRequest struct {
	Tools []struct{ Name string }
	Input []struct {
		Output string
		CallID string `json:"call_id"`
	}
}

func constrainResponses(request []byte, m move) ([]byte, error) {
	var body object
	var sent responsesRequest
	if err := errors.Join(json.Unmarshal(request, &body), json.Unmarshal(request, &sent)); err != nil {
		return nil, err
	}
	body["max_output_tokens"] = 200
	if m.tool == "" {
		body["tool_choice"], body["grammar"] = "none", sentence
		return json.Marshal(body)
	}
	for _, tool := range sent.Tools {
		if tool.Name == m.tool {
			body["tools"] = []object{{"type": "function", "name": m.tool, "parameters": m.schema()}}
			forceCall(body)
			return json.Marshal(body)
		}
	}
	return nil, fmt.Errorf("the request does not offer %s", m.tool)
}

type responsesEvent struct {
	Type, Delta string
	Item        struct {
		CallID string `json:"call_id"`
	}
	Response struct {
		Usage struct {
			Input   int64 `json:"input_tokens"`
			Output  int64 `json:"output_tokens"`
			Details struct {
				Cached int64 `json:"cached_tokens"`
			} `json:"input_tokens_details"`
		}
	}
}

func observeResponses(request, response []byte) (observation, error) {
	o := observation{results: map[string]string{}}
	var sent responsesRequest
	if err := json.Unmarshal(request, &sent); err != nil {
		return o, err
	}
	for _, item := range sent.Input {
		o.results[item.CallID] += item.Output
	}
	err := eachEvent(response, func(e responsesEvent) {
		switch u := e.Response.Usage; e.Type {
		case "response.output_text.delta":
			o.text += e.Delta
		case "response.function_call_arguments.delta":
			o.fragments++
		case "response.output_item.done":
			o.callID += e.Item.CallID
		case "response.completed":
			o.tokens = tokens{u.Input, u.Output, u.Details.Cached}
		}
	})
	return o, err
}
