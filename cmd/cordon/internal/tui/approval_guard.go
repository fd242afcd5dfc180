package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

// A prompt takes answers once the user has stopped typing for this long, and longer over a half-written message.
const (
	pauseTime        = 400 * time.Millisecond
	pauseWhileTyping = 1500 * time.Millisecond
)

// A guard keeps keys that were typed before a prompt appeared from answering it. It waits for a
// pause in the typing, and then asks the terminal where its cursor is. However slow the link, the
// reply comes after the prompt was drawn and behind every key that was typed until then.
type guard struct {
	round          int
	timing, probed bool
	armed          bool
	// replies is set once the terminal has answered such a question. With one that never does, the pause alone arms the prompt.
	replies bool
}

// pauseOver says that the pause of one round has passed.
type pauseOver int

func (g *guard) reset() { *g = guard{round: g.round + 1, replies: g.replies} }

func (g *guard) start(pause time.Duration) tea.Cmd {
	if g.timing {
		return nil
	}
	g.timing = true
	round := pauseOver(g.round)
	return tea.Tick(pause, func(time.Time) tea.Msg { return round })
}

func (g *guard) update(msg tea.Msg) tea.Cmd {
	round, paused := msg.(pauseOver)
	switch {
	case !paused:
		g.replies, g.armed = true, g.armed || g.probed
	case round != pauseOver(g.round):
	case g.replies:
		g.probed = true
		return tea.RequestCursorPosition
	default:
		g.armed = true
	}
	return nil
}
