package main

import (
	"os"
	"os/exec"
	"regexp"
	"syscall"

	"github.com/creack/pty"
)

const asked = `Allow\? \[.*?\] `

// terminal is Cordon on a real pseudo-terminal.
type terminal struct {
	project
	cmd    *exec.Cmd
	master *os.File
	unread []byte
}

// onTerminal starts cmd, with typeAhead already waiting in the terminal's input.
func (p project) onTerminal(cmd *exec.Cmd, typeAhead string) *terminal {
	master, slave, err := pty.Open()
	p.check(err)
	defer slave.Close()
	p.t.Cleanup(func() { _ = master.Close() })
	term := &terminal{project: p, cmd: cmd, master: master}
	term.send(typeAhead)
	if cmd.Stdin == nil {
		cmd.Stdin = slave
	}
	cmd.Stdout, cmd.Stderr = slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	p.check(cmd.Start())
	return term
}

func (t *terminal) send(keys string) {
	_, err := t.master.WriteString(keys)
	t.check(err)
}

// expect returns the screen's new text, up to the end of the pattern's first match.
func (t *terminal) expect(pattern string) string {
	t.t.Helper()
	re := regexp.MustCompile(pattern)
	for {
		if at := re.FindIndex(t.unread); at != nil {
			text := string(t.unread[:at[1]])
			t.unread = t.unread[at[1]:]
			return text
		}
		if !t.fill() {
			t.t.Fatalf("Cordon ended without printing %s; it printed:\n%s", pattern, t.unread)
		}
	}
}

func (t *terminal) fill() bool {
	buf := make([]byte, 4096)
	n, err := t.master.Read(buf)
	t.unread = append(t.unread, buf[:n]...)
	return err == nil
}

// finish checks the exit status and returns the rest of the screen's text.
func (t *terminal) finish(status int) string {
	t.t.Helper()
	for t.fill() {
	}
	t.t.Logf("the screen ends:\n%s", t.unread)
	t.wait(t.cmd, status)
	return string(t.unread)
}
