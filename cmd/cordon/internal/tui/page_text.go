package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// readingPause ignores a question's keys at first, so that what was typed ahead does not answer it.
const readingPause = 250 * time.Millisecond

// A textPage scrolls through a text, and may ask a question about it.
type textPage struct {
	frame
	draw    func(width int) []string
	actions []action
	// readAll withholds the actions until the text's end has been in view.
	readAll bool
	// working withholds every key, so that the page is there for the outcome of its work.
	working bool

	lines              []string
	width, height, top int
	epoch              int
}

func (u *ui) openText(title string, draw func(width int) []string) *textPage {
	p := &textPage{frame: frame{title: title}, draw: draw}
	u.open(p)
	return p
}

func (p *textPage) show(draw func(width int) []string) { p.draw, p.width, p.top = draw, 0, 0 }

func (p *textPage) ask(answers ...action) tea.Cmd {
	return tea.Tick(readingPause, func(time.Time) tea.Msg {
		return fetched{&p.frame, func() tea.Cmd { p.actions = answers; return nil }}
	})
}

func (p *textPage) offered() []action {
	if p.readAll {
		return []action{{"space", "read on, to answer", func() tea.Cmd { p.top += max(p.height-1, 1); return nil }}}
	}
	return p.actions
}

func (p *textPage) update(u *ui, msg tea.Msg) tea.Cmd {
	if _, key := msg.(tea.KeyPressMsg); key && p.working {
		return nil
	}
	cmd, done := p.handle(u, msg, p.offered())
	if !done {
		p.top = max(min(p.top+scrollDistance(msg, p.height), len(p.lines)-p.height), 0)
	}
	return cmd
}

func (p *textPage) view(u *ui, width, height int) []string {
	if p.draw != nil && (p.width != width || p.epoch != u.chat.epoch) {
		p.lines, p.width, p.epoch = p.draw(width-frameMargin), width, u.chat.epoch
	}
	p.height = max(height-frameLines, 1)
	p.top = max(min(p.top, len(p.lines)-p.height), 0)
	p.readAll = p.readAll && p.top+p.height < len(p.lines)
	return p.drawFrame(u, u.place(p.top, p.height, len(p.lines)), p.lines[p.top:], p.offered(), width, height)
}
