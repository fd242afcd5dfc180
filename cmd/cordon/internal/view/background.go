package view

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// backgroundSteps follows background subagents from their caller's side, so that a pause has a stated cause.
func (p *Progress) backgroundSteps(e traces.Event) []string {
	switch b := e.Body.(type) {
	case traces.Dispatch:
		if b.Background {
			p.agents[b.Child] = b.Agent
			p.due[e.Run] = append(p.due[e.Run], b.Child)
			return []string{"  in the background: " + p.label(b.Child)}
		}
	case traces.ToolCall:
		// With an id, the call's own line names the run.
		if b.Tool == policy.WaitAgent && Subject(b.Arguments) == "" {
			return p.waiting(e.Run, "  waiting for ")
		}
	case traces.ModelTurn:
		if b.Calls == 0 && b.Stop == string(model.Finished) && strings.TrimSpace(b.Text) != "" {
			return p.waiting(e.Run, "its answer is held back, waiting for ")
		}
	case traces.Delivery:
		p.due[e.Run] = slices.DeleteFunc(p.due[e.Run], func(run string) bool { return run == b.Child })
		return []string{"has the result of " + p.label(b.Child)}
	}
	return nil
}

func (p *Progress) waiting(run, opening string) []string {
	var labels []string
	for _, child := range p.due[run] {
		labels = append(labels, p.label(child))
	}
	if labels == nil {
		return nil
	}
	return []string{opening + brief(strings.Join(labels, ", "))}
}
