package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/cordon/cordon/sandbox"
)

const wheelLines = 3

// input is the message being written.
type input struct {
	editor
	menu menu
	// history holds what was sent. While back is above zero, one of those is shown and draft waits.
	history []string
	back    int
	draft   string
	// queued holds the messages that wait for the turn to end.
	queued []string
	// leaving is set by a Ctrl+C that had nothing to clear.
	leaving bool
}

func (in *input) remember(text string) {
	if n := len(in.history); text != "" && (n == 0 || in.history[n-1] != text) {
		in.history = append(in.history, text)
	}
	in.back = 0
}

// vertical moves in the menu, or else in the text, or else in the history.
func (in *input) vertical(up bool) {
	by := -1
	if up {
		by = 1
	}
	if n := len(in.menu.choices); n > 0 {
		in.menu.at = (in.menu.at + n - by) % n
		return
	}
	if in.moveLine(up) || in.back+by < 0 || in.back+by > len(in.history) {
		return
	}
	if in.back == 0 {
		in.draft = in.text()
	}
	if in.back += by; in.back == 0 {
		in.set(in.draft)
	} else {
		in.set(in.history[len(in.history)-in.back])
	}
}

func (u *ui) key(key tea.KeyPressMsg) tea.Cmd {
	if key.Code == tea.KeyF3 { // A report of the cursor on the first row reads as this key too.
		return nil
	}
	leaving := u.input.leaving
	u.flash, u.input.leaving = "", false
	switch {
	case key.String() == "ctrl+c":
		return u.cancel(leaving)
	case key.String() == "ctrl+z":
		return u.suspend()
	case len(u.pages) > 0:
		return u.pages[len(u.pages)-1].update(u, key)
	case u.approvalKey(key):
		return nil
	}
	switch key.String() {
	case "esc":
		if len(u.input.menu.choices) == 0 {
			u.interrupt()
		}
		u.input.menu = menu{}
	case "shift+tab":
		u.cycleMode()
	case "ctrl+o":
		return u.runCommand("/sessions", "")
	case "ctrl+t":
		u.unfolded = !u.unfolded
		u.chat.epoch++
	case "ctrl+l":
		return tea.ClearScreen
	case "pgup":
		u.chat.scroll(-max(u.chat.height-2, 1))
	case "pgdown":
		u.chat.scroll(max(u.chat.height-2, 1))
	case "ctrl+end":
		u.chat.held = false
	default:
		return u.inputKey(key)
	}
	return nil
}

func (u *ui) inputKey(key tea.KeyPressMsg) tea.Cmd {
	in := &u.input
	switch name := key.String(); {
	case name == "enter":
		return u.enter()
	case name == "up", name == "down":
		in.vertical(name == "up")
		return nil
	case name == "ctrl+d" && in.text() == "" && !u.busy:
		return tea.Quit
	case name == "shift+enter", name == "alt+enter", name == "ctrl+j":
		u.fail(in.insert("\n"))
	case name == "tab" && len(in.menu.choices) == 0:
		if in.menu = suggest(in.before, u.backend.Status().Root, true); len(in.menu.choices) == 1 {
			in.menu.take(&in.editor)
		}
		return nil
	case name == "tab":
		in.menu.take(&in.editor)
	default:
		u.fail(in.edit(key))
	}
	in.menu = suggest(in.before, u.backend.Status().Root, false)
	return nil
}

// cancel takes back one thing: the pages, the text, the turn. With nothing left, a second one leaves.
func (u *ui) cancel(leaving bool) tea.Cmd {
	switch {
	case leaving:
		sandbox.KillCommands()
		return tea.Quit
	case len(u.pages) > 0:
		u.pages = nil
	case u.input.text() != "":
		u.input.remember(u.input.text())
		u.input.editor, u.input.menu = editor{}, menu{}
	default:
		u.interrupt()
		u.input.leaving, u.flash = true, "Press ctrl+c again to leave."
	}
	return nil
}

func (u *ui) paste(msg tea.PasteMsg) tea.Cmd {
	switch {
	case len(u.pages) > 0:
		return u.pages[len(u.pages)-1].update(u, msg)
	case u.approvals.reason != nil:
		u.fail(u.approvals.reason.insert(msg.Content))
	default:
		u.approvals.guard.reset()
		u.input.menu = menu{}
		u.fail(u.input.insert(msg.Content))
	}
	return nil
}

func (u *ui) wheel(msg tea.MouseWheelMsg) tea.Cmd {
	by, key := wheelLines, tea.KeyPressMsg{Code: tea.KeyDown}
	if msg.Button == tea.MouseWheelUp {
		by, key.Code = -by, tea.KeyUp
	} else if msg.Button != tea.MouseWheelDown {
		return nil
	}
	switch {
	case len(u.pages) > 0:
		return u.key(key)
	case u.approvals.shown != nil && msg.Y > u.chat.height:
		u.approvals.top += by
	default:
		u.chat.scroll(by)
	}
	return nil
}
