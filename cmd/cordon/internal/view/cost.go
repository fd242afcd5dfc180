package view

import (
	"fmt"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/traces"
)

// total adds up the runs of one task.
type total struct {
	root          string
	runs          int
	input, output int64
	usd           float64
	unpriced      int
}

// steps counts a run's end, and after the last of several gives their sum.
func (t *total) steps(e traces.Event) []string {
	if start, ok := e.Body.(traces.RunStart); ok && start.Parent == "" {
		*t = total{root: e.Run}
	}
	end, ok := e.Body.(traces.RunEnd)
	if !ok || end.Turns == 0 {
		return nil
	}
	t.runs, t.input, t.output = t.runs+1, t.input+end.InputTokens, t.output+end.OutputTokens
	if end.CostUSD == nil {
		t.unpriced++
	} else {
		t.usd += *end.CostUSD
	}
	if e.Run != t.root || t.runs == 1 || t.input == 0 {
		return nil
	}
	return []string{fmt.Sprintf("with its subagents: %s, %s", tokens(t.input, t.output), t.cost())}
}

func (t *total) cost() string {
	switch t.unpriced {
	case 0:
		return cost(&t.usd)
	case t.runs:
		return cost(nil)
	}
	return fmt.Sprintf("%s and %s of unknown cost", cost(&t.usd), plain.Count(t.unpriced, "run"))
}

func spent(end traces.RunEnd) string {
	if end.InputTokens+end.OutputTokens == 0 {
		return ""
	}
	return ", " + tokens(end.InputTokens, end.OutputTokens) + ", " + cost(end.CostUSD)
}

func costCell(usd *float64) string {
	if usd == nil {
		return "-"
	}
	return cost(usd)
}

func waiting(w traces.ModelWait) string {
	if w.Attempt == 0 {
		return fmt.Sprintf("waiting %s for %s: %s", elapsed(w.WaitMS), w.Model, w.Cause)
	}
	return fmt.Sprintf("waiting %s to retry, after attempt %d: %s", elapsed(w.WaitMS), w.Attempt, w.Cause)
}
