// Package console shares one terminal between progress and approval prompts.
// It hides the locking and the polling, and touches only the terminal that it is given.
package console

import (
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"
)

// Console holds back other output while a prompt is open, so that what the user
// is judging stays on the screen. The zero value is ready to use.
type Console struct {
	mu        sync.Mutex
	prompting bool
	held      []heldWrite
}

type heldWrite struct {
	to   *os.File
	data []byte
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Writer returns a writer to f that gives way to prompts, if f is a terminal.
func (c *Console) Writer(f *os.File) io.Writer {
	if !IsTerminal(f) {
		return f
	}
	return writer{c, f}
}

type writer struct {
	console *Console
	to      *os.File
}

func (w writer) Write(p []byte) (int, error) {
	c := w.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.prompting {
		c.held = append(c.held, heldWrite{w.to, slices.Clone(p)})
		return len(p), nil
	}
	return w.to.Write(p)
}

func (c *Console) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompting = true
}

func (c *Console) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.held {
		_, _ = w.to.Write(w.data) // a terminal that is gone fails the next write too
	}
	c.prompting, c.held = false, nil
}
