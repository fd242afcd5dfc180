package tui

import (
	"fmt"
	"maps"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/render"
	"github.com/cordon/cordon/traces"
)

// A tally adds up runs.
type tally struct {
	spend
	runs          int
	input, output int64
}

func (t *tally) count(r traces.Run) {
	t.runs, t.input, t.output = t.runs+1, t.input+r.InputTokens, t.output+r.OutputTokens
	t.add(traces.ModelTurn{InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, CostUSD: r.CostUSD})
}

func costColumns(agent, runs, input, output, cost string) string {
	return fmt.Sprintf("%s %6s %11s %11s %14s", render.Fit(agent, 24), runs, input, output, cost)
}

func (t *tally) line(name string) string {
	return costColumns(plain.Line(name), fmt.Sprint(t.runs), thousands(t.input), thousands(t.output), t.price())
}

func (u *ui) openCost(string) tea.Cmd {
	session := u.backend.Status().Session
	return u.openList(&listPage{frame: frame{title: "Cost of this session"}, ticking: true, load: func() ([]row, error) {
		var total tally
		byAgent := map[string]*tally{}
		for _, r := range u.backend.Runs(session) {
			if byAgent[r.Agent] == nil {
				byAgent[r.Agent] = &tally{}
			}
			byAgent[r.Agent].count(r)
			total.count(r)
		}
		rows := []row{
			u.heading(costColumns("AGENT", "RUNS", "TOKENS IN", "TOKENS OUT", "COST")),
			{id: " ", draw: func(int) string { return u.theme.Bold.Render(total.line("all together")) }},
		}
		for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
			rows = append(rows, row{id: agent, draw: func(int) string { return byAgent[agent].line(agent) }})
		}
		return append(rows, u.heading(""), u.heading("Costs come from list prices and the provider's counts, not from your bill.")), nil
	}})
}
