package responses

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

// An output is a reply as its finished items tell it.
type output struct {
	text, reasoning stretch
	calls           []model.Call
	slots           []slot
	refused, cut    bool
	unusable        bool // it has reasoning that cannot be sent back
}

func (t *turn) reply() (model.Reply, error) {
	items := t.done
	if len(t.end.Output) > len(items) {
		items = t.end.Output
	}
	var o output
	for _, raw := range items {
		if err := o.add(raw); err != nil {
			return model.Reply{}, err
		}
	}
	u := t.end.Usage
	r := model.Reply{
		Text:      cmp.Or(o.text.String(), t.text.String()),
		Reasoning: cmp.Or(t.reasoning.String(), o.reasoning.String()),
		Stop:      model.Finished,
		Usage:     model.Usage{Input: u.Input, Output: u.Output, Cached: u.Cache.Read, CacheWrite: u.Cache.Written, Reasoning: u.Thought.Tokens},
	}
	t.req.Emit(model.Delta{Reasoning: unsent(r.Reasoning, t.reasoning.String())})
	t.req.Emit(model.Delta{Text: unsent(r.Text, t.text.String())})
	switch {
	case o.refused || t.end.Incomplete.Reason == "content_filter":
		r.Stop = model.Refused
		return r, nil
	case o.cut || t.end.Status == "incomplete":
		r.Stop = model.CutOff
	case len(o.calls) < t.opened:
		return model.Reply{}, errors.New("a tool call was begun and never finished")
	}
	r.Calls = o.calls
	transport.AssignIDs(r.Calls, t.req.Messages)
	var err error
	r.Native, err = o.native()
	return r, err
}

// unsent is the end of whole that no delta carried.
func unsent(whole, streamed string) string {
	if rest, ok := strings.CutPrefix(whole, streamed); ok {
		return rest
	}
	return ""
}

func (o *output) add(raw json.RawMessage) error {
	var it item
	err := json.Unmarshal(raw, &it)
	switch it.Type {
	case "reasoning":
		for _, c := range append(it.Summary, it.Content...) {
			o.reasoning.parted = true
			o.reasoning.add(c.Text)
		}
		// With neither, it only points at something that the service was told not to store.
		o.unusable = o.unusable || it.Encrypted == "" && len(it.Content) == 0
		o.slots = append(o.slots, slot{Reasoning: raw})
	case "message":
		s := slot{ID: it.ID, Phase: it.Phase}
		o.text.parted = true
		for _, c := range it.Content {
			o.refused = o.refused || c.Type == "refusal"
			s.Length += len(o.text.add(c.Text + c.Refusal))
		}
		o.slots = append(o.slots, s)
	case "function_call":
		o.cut = o.cut || it.Status == "incomplete"
		o.calls = append(o.calls, model.Call{ID: it.CallID, Name: it.Name, Arguments: cmp.Or(strings.TrimSpace(it.Arguments), "{}")})
		o.slots = append(o.slots, slot{Call: true, ID: it.ID})
	default:
		return nil
	}
	return err
}

func (o *output) native() (model.Native, error) {
	var slots []slot
	for _, s := range o.slots {
		if o.unusable {
			if s.Reasoning != nil {
				continue
			}
			s.ID = "" // An item with an id is rejected without its reasoning.
		}
		slots = append(slots, s)
	}
	data, err := json.Marshal(native{version, slots})
	return model.Native{Provider: provider, Data: data}, err
}
