package tui

import tea "charm.land/bubbletea/v2"

// A page covers the chat until it is closed. Pages stack, and the top one has the keyboard
// unless an approval is waiting. Esc reaches the page, which closes itself with ui.back.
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

// T's model.go and commands.go follow in a few minutes. They give:
//   type ui struct{ backend Backend (K's type); theme (W's render theme); width, height int; pages []page; ... }
//   u.note(text string), u.fail(err error): a line in the chat (escaped for you); u.busy bool: a turn is running
//   u.reload() tea.Cmd: clear the chat and replay it from the backend, after a resume
//   commands() []command = T's (/mode /compact /quit) + pageCommands(), which W defines in page_commands.go;
//   Ctrl+O runs the command named "/sessions". u.runs.byID[id] is a live *run (agent, tier, tokens, cost, status).
// T's files: page.go model.go keys.go layout.go commands.go editor.go complete.go chat.go block.go events.go runs.go panel.go status.go approval*.go
