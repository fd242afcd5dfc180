package view

import (
	"fmt"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/tally"
	"github.com/cordon/cordon/traces"
)

// total adds up the runs of one task.
type total struct {
	root string
	tally.Cost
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
	t.Add(e.Run, traces.ModelTurn{InputTokens: end.InputTokens, OutputTokens: end.OutputTokens, CostUSD: end.CostUSD})
	if e.Run != t.root || t.Runs == 1 || t.InputTokens == 0 {
		return nil
	}
	return []string{fmt.Sprintf("with its subagents: %s, %s", tokens(t.InputTokens, t.OutputTokens), t.cost())}
}

func (t *total) cost() string {
	switch t.Unpriced {
	case 0:
		return cost(&t.KnownUSD)
	case t.Runs:
		return cost(nil)
	}
	return fmt.Sprintf("%s and %s of unknown cost", cost(&t.KnownUSD), plain.Count(t.Unpriced, "run"))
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
