package tui

import (
	"fmt"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/render"
	"github.com/cordon/cordon/traces"
)

// A reply is one turn of the main agent: its thinking block, then its text.
type reply struct {
	reasoning, text strings.Builder
	dispatches      []traces.Dispatch
	// whole is set once the turn is in the trace, and direct if it ended a task that was not delegated.
	whole, direct  bool
	thinking, body *block
	stream         render.Stream
	epoch, steps   int
}

func (u *ui) addReply() *reply {
	r := &reply{}
	r.thinking = u.chat.add(func(width int) []string { return u.drawThinking(r, width) })
	r.body = u.chat.add(func(width int) []string {
		if r.epoch != u.chat.epoch {
			r.stream, r.epoch = render.Stream{}, u.chat.epoch
		}
		if strings.TrimSpace(r.text.String()) == "" {
			return nil
		}
		return r.stream.Lines(u.theme, r.text.String(), width-2)
	})
	r.body.margin = "  " // so that a model's text cannot pass for the user's or Cordon's
	return r
}

// follows reports whether a step comes after another of the same turn, with no gap between.
func (r *reply) follows() bool {
	if r == nil {
		return false
	}
	r.steps++
	return r.steps > 1
}

func (r *reply) append(reasoning, text string) {
	r.reasoning.WriteString(reasoning)
	r.text.WriteString(text)
	r.thinking.touch()
	r.body.touch()
}

// replace drops what was streamed, for a retry or for the turn as the trace has it.
func (r *reply) replace(reasoning, text string) {
	r.reasoning.Reset()
	r.text.Reset()
	r.stream = render.Stream{}
	r.append(reasoning, text)
}

func (u *ui) drawThinking(r *reply, width int) []string {
	t, reasoning := u.theme, strings.TrimSpace(r.reasoning.String())
	title := "Thinking"
	switch {
	case len(r.dispatches) > 0:
		title += " · delegated to " + delegates(r.dispatches)
	case r.direct:
		title += " · answered directly"
	case reasoning == "":
		return nil
	}
	if !u.unfolded {
		lines := []string{t.Dim.Render("▸ " + title + " · ctrl+t")}
		if !r.whole && r.text.Len() == 0 {
			latest := render.Wrap(tail(reasoning, 4*width), width-2)
			lines = append(lines, render.Paint(t.Dim, render.Hang("  ", "  ", latest[max(len(latest)-2, 0):]))...)
		}
		return lines
	}
	if reasoning == "" {
		reasoning = "The model gave no reasoning."
	}
	lines := render.Paint(t.Dim, render.Wrap(reasoning, width-2))
	for _, d := range r.dispatches {
		lines = append(lines, t.Accent.Render("→ "+runLabel(d.Agent, d.Child)))
		lines = append(lines, render.Hang("  ", "  ", render.Wrap(d.Task, width-4))...)
	}
	return append([]string{t.Dim.Render("▾ " + title)}, t.Quote("│ ", lines)...)
}

// delegates names each agent once, as in "explore ×2, review".
func delegates(dispatches []traces.Dispatch) string {
	var names []string
	count := map[string]int{}
	for _, d := range dispatches {
		if count[d.Agent]++; count[d.Agent] == 1 {
			names = append(names, d.Agent)
		}
	}
	for i, name := range names {
		if count[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, count[name])
		}
	}
	return plain.Line(strings.Join(names, ", "))
}
