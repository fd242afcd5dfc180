package launcher

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Launcher is the worker's handle on a launcher process.
type Launcher struct {
	PID  int
	link link
	// sending keeps messages whole.
	sending sync.Mutex
}

// New starts a launcher process, which inherits this process's confinement.
func New(abi, processes int, memory int64) (*Launcher, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("start a launcher: %w", err)
	}
	defer unix.Close(pair[1])
	pid, err := syscall.ForkExec("/proc/self/exe", []string{Name, fmt.Sprint(abi, processes, memory)}, &syscall.ProcAttr{
		// Go preempts with tgkill. From a thread under the filter, that would
		// wait for a gate that is not yet listening.
		Env:   []string{"GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=4"},
		Files: []uintptr{uintptr(pair[1]), 2, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		unix.Close(pair[0])
		return nil, fmt.Errorf("start a launcher: %w", err)
	}
	return &Launcher{PID: pid, link: link(pair[0])}, nil
}

// Command is a program and the confinement to start it in.
type Command struct {
	Path, Dir string
	Args, Env []string
	Stdio     [3]int
	// Ruleset holds one descriptor, or none in a container without Landlock.
	Ruleset []int
	// GateReads sends reading opens to the gate too.
	GateReads bool
}

// ExecError is execve's or chdir's complaint. The launcher is still usable.
type ExecError struct{ unix.Errno }

// Start starts a command and returns its seccomp listener.
func (l *Launcher) Start(c Command) (listener int, err error) {
	how := start
	if c.GateReads {
		how = startGatingReads
	}
	err = l.send(message{
		kind: how, value: len(c.Args),
		words: slices.Concat([]string{c.Path, c.Dir}, c.Args, c.Env),
		fds:   append(c.Stdio[:], c.Ruleset...),
	})
	for err == nil {
		var m message
		switch m, err = l.link.receive(); {
		case err != nil, m.kind == overLimit: // a late word on the command before
		case m.kind == started && len(m.fds) == 1:
			return m.fds[0], nil
		case m.kind == notExecuted:
			return -1, ExecError{unix.Errno(m.value)}
		default:
			err = errors.New(m.words[0])
		}
	}
	return -1, fmt.Errorf("the launcher failed: %w", err)
}

// grace is how long helpers of a finished command, such as the reader of a
// process substitution, get to finish before they are killed.
const grace = 250 * time.Millisecond

// Wait returns when the command has no process left. limit names the limit that ended it.
func (l *Launcher) Wait() (code int, limit string, err error) {
	for {
		m, err := l.link.receive()
		if err != nil {
			return 0, "", fmt.Errorf("the launcher failed: %w", err)
		}
		switch m.kind {
		case exited:
			code = m.value
			if !l.readable(grace) {
				l.Kill()
			}
		case overLimit:
			limit = m.words[0]
			l.Kill()
		default:
			return code, limit, nil
		}
	}
}

func (l *Launcher) readable(within time.Duration) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(l.link), Events: unix.POLLIN}}, int(within.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// Kill ends the command and all that it started. A failure shows in Wait.
func (l *Launcher) Kill() { _ = l.send(message{kind: kill}) }

func (l *Launcher) send(m message) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.link.send(m)
}

// Close makes the launcher kill its command and exit.
func (l *Launcher) Close() {
	l.sending.Lock()
	defer l.sending.Unlock()
	unix.Close(int(l.link))
	l.link = -1
}
