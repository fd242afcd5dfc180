package tui

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/render"
)

func (u *ui) openAgents(string) tea.Cmd {
	p := &listPage{frame: frame{title: "Agents"}}
	p.load = func() ([]row, error) {
		roster, err := u.backend.Roster()
		rows := []row{u.heading(agentColumns("NAME", "STATUS", "TIER", "FROM", "USED FOR"))}
		for _, e := range roster {
			open := action{"enter", "show", func() tea.Cmd { return u.openAgent(e) }}
			if e.Status == agents.Untrusted {
				open = action{"enter", "read and trust", func() tea.Cmd { return u.openTrust(p, roster, e) }}
			}
			rows = append(rows, row{
				id:      e.Name + " " + e.Path,
				draw:    func(width int) string { return u.agentRow(e, width) },
				actions: func() []action { return []action{open} },
			})
		}
		return rows, err
	}
	return u.openList(p)
}

func agentColumns(name, status, tier, source, about string) string {
	return render.Fit(name, 17) + " " + render.Fit(status, 11) + render.Fit(tier, 11) + render.Fit(source, 10) + " " + about
}

func (u *ui) agentRow(e agents.Entry, width int) string {
	t := u.theme
	style := t.Dim
	switch e.Status {
	case agents.Ready:
		style = t.Good
	case agents.Untrusted:
		style = t.Warn
	case agents.Rejected:
		style = t.Bad
	}
	return agentColumns(t.Bold.Render(plain.Line(e.Name)), style.Render(string(e.Status)), e.Tools.Tier().String(), plain.Line(e.Source), t.Dim.Render(plain.Brief(e.Description, width)))
}

func (u *ui) openAgent(e agents.Entry) tea.Cmd {
	u.openText("Agent "+e.Name, func(width int) (lines []string) {
		for _, fact := range [][2]string{
			{"status", string(e.Status)}, {"from", cmp.Or(e.Path, e.Source)}, {"tier", e.Tools.Tier().String()},
			{"tools", strings.Join(e.Tools, ", ")}, {"model", cmp.Or(e.Model, "the session's")}, {"used for", e.Description},
		} {
			lines = append(lines, u.definition(fact[0], fact[1], 10, width)...)
		}
		for _, problem := range e.Problems {
			lines = append(lines, u.drawNotes(width, fmt.Sprintf("line %d: %s %s; %s", problem.Line, problem.Key, problem.Cause, problem.Fix))...)
		}
		return append(append(lines, ""), u.theme.Quote("│ ", render.Wrap(cmp.Or(e.Prompt, e.Text), width-2))...)
	})
	return nil
}

// openTrust takes no answer before the request's end, which holds the agent's rights, has been in view.
func (u *ui) openTrust(list *listPage, roster agents.Roster, e agents.Entry) tea.Cmd {
	request := strings.TrimPrefix(u.backend.TrustRequest(roster, e), "\n")
	p := u.openText("Trust "+e.Name+"?", func(width int) (lines []string) {
		// The rest of a long line keeps the gutter, so that the file's words cannot pass for Cordon's.
		const gutter = "  │ "
		for line := range strings.Lines(request) {
			if quoted, ok := strings.CutPrefix(line, gutter); ok {
				lines = append(lines, u.theme.Quote(gutter, render.Verbatim(quoted, width-4))...)
			} else {
				lines = append(lines, render.Paint(u.theme.Bold, render.Wrap(line, width))...)
			}
		}
		return lines
	})
	p.readAll = true
	return p.ask(
		action{"y", "trust", func() tea.Cmd {
			u.back()
			list.showMessage(e.Name + " is trusted from the next message.")
			list.showError(u.backend.Trust(e))
			return list.refresh(u)
		}},
		action{"n", "cancel", func() tea.Cmd { u.back(); return nil }},
	)
}
