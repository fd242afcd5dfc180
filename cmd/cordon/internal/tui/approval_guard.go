package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// A prompt takes answers once the keyboard has rested this long, and longer over a half-written message.
const (
	restTime        = 400 * time.Millisecond
	restWhileTyping = 1500 * time.Millisecond
)

// A guard keeps keys that were typed before a prompt appeared from answering it. It waits for the
// keyboard to rest, and then asks the terminal where its cursor is. However slow the link, the
// reply comes after the prompt was drawn and behind every key that was typed until then.
type guard struct {
	round          int
	timing, probed bool
	armed          bool
	// replies is set once the terminal has answered such a question. One that never does gets the rest alone.
	replies bool
}

// quiet says that the rest of one round is over.
type quiet int

func (g *guard) reset() { *g = guard{round: g.round + 1, replies: g.replies} }

func (g *guard) start(rest time.Duration) tea.Cmd {
	if g.timing {
		return nil
	}
	g.timing = true
	round := quiet(g.round)
	return tea.Tick(rest, func(time.Time) tea.Msg { return round })
}

func (g *guard) update(msg tea.Msg) tea.Cmd {
	round, rested := msg.(quiet)
	switch {
	case !rested:
		g.replies, g.armed = true, g.armed || g.probed
	case round != quiet(g.round):
	case g.replies:
		g.probed = true
		return tea.RequestCursorPosition
	default:
		g.armed = true
	}
	return nil
}
