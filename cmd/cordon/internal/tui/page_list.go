package tui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/cordon/cordon/cmd/cordon/internal/render"
	"github.com/cordon/cordon/traces"
)

// A row is a line of a list. One without an id is a heading, which the cursor skips.
type row struct {
	id      string
	draw    func(width int) string
	actions func() []action
	// direct opens the row at once, if no other row is direct.
	direct bool
}

func (u *ui) heading(text string) row {
	return row{draw: func(width int) string { return u.theme.Dim.Render(render.Line(text, width)) }}
}

// A listPage offers rows, and reads them again as runs start and end.
type listPage struct {
	frame
	// load runs off the UI's goroutine. The functions in its rows run on it.
	load func() ([]row, error)
	// ticking reads the rows every second as well.
	ticking bool

	rows            []row
	at, top, height int
	loading, stale  bool
}

func (u *ui) openList(p *listPage) tea.Cmd {
	u.open(p)
	return p.refresh(u)
}

// refresh keeps one reading under way at most, however many events ask for one.
func (p *listPage) refresh(u *ui) tea.Cmd {
	if p.stale = p.loading; p.loading {
		return nil
	}
	p.loading = true
	return fetch(&p.frame, p.load, func(rows []row, err error) tea.Cmd {
		first, chosen := p.rows == nil, p.chosen().id
		p.rows, p.loading = rows, false
		p.showError(err)
		p.at = slices.IndexFunc(rows, func(r row) bool { return r.id != "" && r.id == chosen })
		p.move(0)
		direct := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.direct })
		if first && len(direct) == 1 && u.pages[len(u.pages)-1] == page(p) {
			u.back()
			return direct[0].actions()[0].do()
		}
		if p.stale {
			return p.refresh(u)
		}
		return nil
	})
}

func (p *listPage) chosen() row {
	if p.at < 0 || p.at >= len(p.rows) {
		return row{}
	}
	return p.rows[p.at]
}

func (p *listPage) actions() []action {
	if r := p.chosen(); r.actions != nil {
		return r.actions()
	}
	return nil
}

func (p *listPage) move(by int) {
	var stops []int
	for i, r := range p.rows {
		if r.id != "" {
			stops = append(stops, i)
		}
	}
	if len(stops) > 0 {
		p.at = stops[min(max(slices.Index(stops, p.at)+by, 0), len(stops)-1)]
	}
	if len(stops) == 0 || p.at == stops[0] {
		p.top = 0
	}
}

func (p *listPage) update(u *ui, msg tea.Msg) tea.Cmd {
	if cmd, done := p.handle(u, msg, p.actions()); done {
		return cmd
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		p.move(scrollDistance(msg, p.height))
	case tick:
		if p.ticking {
			return p.refresh(u)
		}
	case traces.Event:
		switch msg.Body.(type) {
		case traces.RunStart, traces.RunEnd:
			return p.refresh(u)
		}
	}
	return nil
}

func (p *listPage) view(u *ui, width, height int) []string {
	p.height = max(height-frameLines, 1)
	p.top = max(min(p.top, p.at, len(p.rows)-p.height), p.at-p.height+1, 0)
	inner := width - frameMargin - 2
	var body []string
	for i := p.top; i < min(len(p.rows), p.top+p.height); i++ {
		if line := p.rows[i].draw(inner); i == p.at {
			body = append(body, u.theme.Selected.Render("❯ "+render.Fit(ansi.Strip(line), inner)))
		} else {
			body = append(body, "  "+line)
		}
	}
	return p.drawFrame(u, u.place(p.top, p.height, len(p.rows)), body, p.actions(), width, height)
}

// place says which lines are in view, unless all are.
func (u *ui) place(top, height, total int) string {
	if total <= height {
		return ""
	}
	return u.theme.Dim.Render(fmt.Sprintf("lines %d–%d of %d", top+1, min(top+height, total), total))
}
