package chat

import (
	"encoding/json"
	"strings"

	"github.com/cordon/cordon/supervisor/model"
)

// native holds what servers have added to the protocol and want back.
type native struct {
	Details   []detail                `json:"details,omitempty"`   // OpenRouter's reasoning_details
	Reasoning string                  `json:"reasoning,omitempty"` // DeepSeek's reasoning_content
	Extras    map[int]json.RawMessage `json:"extras,omitempty"`    // Gemini's extra_content, by the call's position
}

// owner includes the model, because one gateway fronts many providers.
func (c *client) owner() string { return "chat " + c.Provider + ":" + c.Model }

func (n native) seal(owner string) (model.Native, error) {
	if len(n.Details)+len(n.Reasoning)+len(n.Extras) == 0 {
		return model.Native{}, nil
	}
	data, err := json.Marshal(n)
	return model.Native{Provider: owner, Data: data}, err
}

func (c *client) recall(stored model.Native) (n native) {
	if stored.Provider != c.owner() || json.Unmarshal(stored.Data, &n) != nil {
		return native{}
	}
	return n
}

// fields is in the SDK's form for fields that it does not know.
func (n native) fields() map[string]any {
	fields := map[string]any{}
	if len(n.Details) > 0 {
		fields["reasoning_details"] = n.Details
	}
	if n.Reasoning != "" {
		fields["reasoning_content"] = n.Reasoning
	}
	return fields
}

type detail map[string]json.RawMessage

func (d detail) text(field string) (s string) {
	_ = json.Unmarshal(d[field], &s) // A field that is absent or null is empty.
	return s
}

// prose names the field that streams in pieces, or is empty for a detail that arrives whole.
func (d detail) prose() string {
	return map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[d.text("type")]
}

// details joins streamed pieces, because a signature holds only for the whole text.
type details struct {
	list  []detail
	prose strings.Builder // of the last in the list
}

func (ds *details) add(raw string) {
	var pieces []detail
	_ = json.Unmarshal([]byte(raw), &pieces) // Most chunks have none.
	for _, piece := range pieces {
		if piece == nil {
			continue
		}
		if !ds.continues(piece) {
			ds.list = append(ds.whole(), detail{})
			ds.prose.Reset()
		}
		ds.prose.WriteString(piece.text(piece.prose()))
		last := ds.list[len(ds.list)-1]
		for field, value := range piece {
			if last[field] == nil || piece.text(field) != "" {
				last[field] = value
			}
		}
	}
}

func (ds *details) continues(piece detail) bool {
	if len(ds.list) == 0 || piece.prose() == "" {
		return false
	}
	last := ds.list[len(ds.list)-1]
	return last.prose() == piece.prose() && string(last["index"]) == string(piece["index"]) && last.text("signature") == ""
}

func (ds *details) whole() []detail {
	if ds.prose.Len() > 0 {
		last := ds.list[len(ds.list)-1]
		last[last.prose()], _ = json.Marshal(ds.prose.String()) // A string always encodes.
	}
	return ds.list
}
