package export

import (
	"encoding/json"
	"slices"
)

// content is the only way for free text into a span.
func (x *Exporter) content(key, s string) attribute {
	if !x.Contents {
		return attribute{}
	}
	return text(key, s)
}

// message and part follow the conventions' schema for messages.
type message struct {
	Role   string `json:"role"`
	Parts  []part `json:"parts"`
	Finish string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

func (x *Exporter) messages(key, role, finish string, parts ...part) attribute {
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.Content == "" })
	if len(parts) == 0 {
		return attribute{}
	}
	encoded, _ := json.Marshal([]message{{role, parts, finish}}) // strings always encode
	return x.content(key, string(encoded))
}
