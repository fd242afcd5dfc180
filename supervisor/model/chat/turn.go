package chat

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v3"

	"github.com/cordon/cordon/supervisor/internal/jsontext"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

// A turn gathers the chunks of one reply.
type turn struct {
	req       model.Request
	text      strings.Builder
	reasoning strings.Builder
	calls     *assembler
	stop      model.Stop
	refused   bool
	usage     model.Usage
	size      int
	details   details
	// echo is set when the reasoning came as reasoning_content, which such servers want back with the calls.
	echo bool
}

func newTurn(req model.Request) *turn {
	return &turn{req: req, calls: newAssembler(req.Tools)}
}

func (t *turn) add(chunk openai.ChatCompletionChunk) error {
	// Some servers send running totals, so the last count replaces the others.
	if u := chunk.Usage; u.PromptTokens > 0 || u.CompletionTokens > 0 {
		t.usage = model.Usage{
			Input: u.PromptTokens,
			// Some count reasoning in the total but not in the completion.
			Output:     max(u.CompletionTokens, u.TotalTokens-u.PromptTokens),
			Cached:     u.PromptTokensDetails.CachedTokens,
			Reasoning:  u.CompletionTokensDetails.ReasoningTokens,
			CacheWrite: u.PromptTokensDetails.CacheWriteTokens,
		}
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	t.addDelta(chunk.Choices[0].Delta)
	if err := transport.CheckSize(t.size); err != nil {
		return err
	}
	return t.finish(chunk.Choices[0].FinishReason)
}

func (t *turn) addDelta(d openai.ChatCompletionChunkChoiceDelta) {
	piece := model.Delta{Text: d.Content + d.Refusal, Reasoning: reasoningOf(d)}
	t.refused = t.refused || d.Refusal != ""
	t.text.WriteString(piece.Text)
	t.reasoning.WriteString(piece.Reasoning)
	t.size += len(piece.Text) + len(piece.Reasoning)
	t.req.Emit(piece)
	t.echo = t.echo || strings.HasPrefix(d.JSON.ExtraFields["reasoning_content"].Raw(), `"`)
	raw := d.JSON.ExtraFields["reasoning_details"].Raw()
	t.size += len(raw)
	t.details.add(raw)
	for _, c := range d.ToolCalls {
		f := fragment{index: noIndex, id: c.ID, name: c.Function.Name, arguments: c.Function.Arguments}
		if c.JSON.Index.Valid() {
			f.index = c.Index
		}
		if extra := c.JSON.ExtraFields["extra_content"].Raw(); jsontext.IsObject(extra) {
			f.extra = json.RawMessage(extra)
		}
		t.size += len(f.id) + len(f.name) + len(f.arguments) + len(f.extra)
		t.calls.add(f)
	}
}

// reasoningOf reads the two fields that servers have added to the protocol.
// Some send the same text in both.
func reasoningOf(d openai.ChatCompletionChunkChoiceDelta) string {
	for _, name := range []string{"reasoning_content", "reasoning"} {
		var s string
		if json.Unmarshal([]byte(d.JSON.ExtraFields[name].Raw()), &s) == nil && s != "" {
			return s
		}
	}
	return ""
}

func (t *turn) finish(reason string) error {
	switch strings.ToLower(reason) {
	case "":
	case "stop", "tool_calls", "tool_call", "function_call", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token":
		// A closing "stop" must not make a cut-off reply whole.
		if t.stop == "" {
			t.stop = model.Finished
		}
	case "length", "max_tokens", "model_length":
		t.stop = model.CutOff
	case "content_filter", "refusal":
		t.stop = model.Refused
	default:
		// Gateways report an upstream failure this way, after half a reply.
		return fmt.Errorf("the server stopped the reply with the reason %q", reason)
	}
	return nil
}

func (t *turn) reply(owner string) (model.Reply, error) {
	if t.stop == "" {
		return model.Reply{}, transport.ErrUnfinished
	}
	r := model.Reply{Text: t.text.String(), Reasoning: t.reasoning.String(), Stop: t.stop, Usage: t.usage}
	if t.refused {
		r.Stop = model.Refused
	}
	if r.Stop == model.Refused {
		return r, nil
	}
	n := native{Details: t.details.whole()}
	r.Calls, n.Extras = t.calls.finish()
	transport.AssignIDs(r.Calls, t.req.Messages)
	if t.echo && len(r.Calls) > 0 {
		n.Reasoning = r.Reasoning
	}
	var err error
	r.Native, err = n.seal(owner)
	return r, err
}
