// Package tools is the model's view of the tools: how they are described, how
// their arguments are read and how a command's result is worded. It runs nothing.
package tools

import (
	"cmp"
	"encoding/json"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
)

// kind is a JSON Schema type.
type kind string

const (
	text    kind = "string"
	integer kind = "integer"
	boolean kind = "boolean"
	// texts is a list of strings. A lone string counts as a list of one.
	texts kind = "array"
)

// tool yields both the schema and the check of the arguments, so the two cannot disagree.
type tool struct {
	about string
	// readOnly and writing end the description, according to the run's tier.
	readOnly, writing string
	params            []param
}

type param struct {
	name, about string
	kind        kind
	required    bool
	// blank lets a required text be empty.
	blank bool
	// max bounds an integer, if it is not zero.
	max int
	// writing keeps the parameter out of the read-only tier's schema.
	writing bool
	// roster makes the schema list the agents' names.
	roster bool
	// items describes the entries of a list that holds no strings.
	items *schema
}

// schema keeps to the keywords that every provider accepts.
type schema struct {
	Type        kind              `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
}

// Offer describes a run's tools to its model. The agents are those that run_agent can start.
func Offer(names policy.Tools, agents []string) []model.Tool {
	writes := names.Tier() == policy.Full
	offered := make([]model.Tool, 0, len(names))
	for _, name := range names {
		t, known := catalog[name]
		if !known { // An MCP tool is described by its server.
			continue
		}
		ending := t.readOnly
		if writes {
			ending = t.writing
		}
		offered = append(offered, model.Tool{Name: name, Description: t.about + ending, Schema: t.schema(writes, agents)})
	}
	return offered
}

func (t tool) schema(writes bool, agents []string) json.RawMessage {
	object := schema{Type: "object", Properties: map[string]schema{}}
	for _, p := range t.params {
		if p.writing && !writes {
			continue
		}
		property := schema{Type: p.kind, Description: p.about}
		if p.kind == texts {
			property.Items = cmp.Or(p.items, &schema{Type: text})
		}
		if p.roster {
			property.Enum = agents
		}
		object.Properties[p.name] = property
		if p.required {
			object.Required = append(object.Required, p.name)
		}
	}
	encoded, _ := json.Marshal(object) // Strings, and maps and slices of them, always marshal.
	return encoded
}
