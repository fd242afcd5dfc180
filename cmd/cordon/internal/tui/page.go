package tui

import tea "charm.land/bubbletea/v2"

// A page covers the chat until it is closed. Pages stack, and the top one has the keyboard.
// Esc reaches the page, which closes itself with ui.back.
type page interface {
	// update gets keys and pastes while the page is on top. Every open page gets the rest:
	// each traces.Event, a tick each second while anything runs, and what its commands return.
	update(u *ui, msg tea.Msg) tea.Cmd
	// view returns at most height lines, safe to print. The status line is drawn below them.
	view(u *ui, width, height int) []string
}

// tick says that a second has passed.
type tick struct{}

// open puts a page on top.
func (u *ui) open(p page) { u.pages = append(u.pages, p) }

// back closes the top page.
func (u *ui) back() { u.pages = u.pages[:max(len(u.pages)-1, 0)] }

// A command is what a line that starts with a slash does.
type command struct {
	name, args, about string // as in "/mode", "[NAME]", "switch the mode"
	run               func(u *ui, arg string) tea.Cmd
}
