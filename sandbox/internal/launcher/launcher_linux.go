package launcher

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// Launcher is the worker's handle on a launcher process.
type Launcher struct {
	PID  int
	link link
	// sending keeps messages whole.
	sending sync.Mutex
	started uint32
}

// New starts a launcher process, which inherits this process's confinement.
func New(processes int, memory int64) (*Launcher, error) {
	ours, theirs, err := newLink()
	if err != nil {
		return nil, os.NewSyscallError("start a launcher", err)
	}
	defer theirs.close()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{Name, strconv.Itoa(processes), strconv.FormatInt(memory, 10)}, &syscall.ProcAttr{
		// Go preempts with tgkill. From a confined thread, that would wait for a gate that may not be listening.
		Env:   append(os.Environ(), "GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=8"),
		Files: []uintptr{uintptr(theirs), 2, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		ours.close()
		return nil, os.NewSyscallError("start a launcher", err)
	}
	return &Launcher{PID: pid, link: ours}, nil
}

func (l *Launcher) send(m message) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.link.send(m)
}

// Close makes the launcher kill its command and exit.
func (l *Launcher) Close() {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.link.close()
	l.link = -1
}

// Thread is the worker's handle on a confined thread of a launcher.
type Thread struct {
	// Listener gets the trapped calls of each command that starts here.
	Listener int
	launcher *Launcher
	link     link
}

// Open confines a new thread with a seccomp filter, and with a Landlock ruleset if one is given.
func (l *Launcher) Open(filter []byte, ruleset ...int) (*Thread, error) {
	ours, theirs, err := newLink()
	if err != nil {
		return nil, failure(err)
	}
	m := message{header{kind: open}, filter, append([]int{int(theirs)}, ruleset...)}
	m.value = uint32(len(m.fds))
	err = l.send(m)
	if theirs.close(); err == nil {
		m, err = ours.receive()
	}
	if err == nil && (m.kind != opened || len(m.fds) != 1) {
		err = errors.New(string(m.text))
	}
	if err != nil {
		ours.close()
		return nil, failure(err)
	}
	return &Thread{Listener: m.fds[0], launcher: l, link: ours}, nil
}

func failure(cause error) error { return errors.New("the launcher failed: " + cause.Error()) }

// Command is a program to start.
type Command struct {
	Path, Dir string
	Args, Env []string
	Stdio     [3]int
}

// Started is a command and all that it started. Its methods do nothing once they have gone, and a failure shows in Wait.
type Started struct {
	launcher *Launcher
	number   uint32
}

// Interrupt sends a signal to every process. A later one goes only to those that ignore the first, since the rest are cleaning up.
func (s Started) Interrupt(signal syscall.Signal) {
	_ = s.launcher.send(message{header: header{kind: interrupt, command: s.number, value: uint32(signal)}})
}

// Kill kills every process.
func (s Started) Kill() { _ = s.launcher.send(message{header: header{kind: kill, command: s.number}}) }

// Start starts a command.
func (t *Thread) Start(c Command) (Started, error) {
	l := t.launcher
	l.started++
	number := l.started
	var words []byte
	for _, word := range slices.Concat([]string{c.Path, c.Dir}, c.Args, c.Env) {
		words = append(append(words, word...), 0)
	}
	h := header{kind: start, command: number, value: uint32(len(c.Args))}
	if err := t.link.send(message{h, words, c.Stdio[:]}); err != nil {
		return Started{}, failure(err)
	}
	return Started{l, number}, nil
}

// Ended is a descriptor that can be read once Wait would not block.
func (t *Thread) Ended() int { return int(t.link) }

// ExecError is execve's or chdir's error. The thread is still usable.
type ExecError struct{ syscall.Errno }

// ErrLingering means that the command's first process has ended and others have not. Wait must be called again.
var ErrLingering = errors.New("the command left processes behind")

// Wait returns when the command has no process left. limit names the limit that ended it.
func (t *Thread) Wait() (code int, limit string, err error) {
	switch m, err := t.link.receive(); {
	case err != nil:
		return 0, "", failure(err)
	case m.kind == ended:
		return int(m.value), string(m.text), nil
	case m.kind == lingering:
		return 0, "", ErrLingering
	case m.kind == notExecuted:
		return 0, "", ExecError{syscall.Errno(m.value)}
	default:
		return 0, "", failure(errors.New(string(m.text)))
	}
}

// Close ends the thread.
func (t *Thread) Close() { closeAll(t.Listener, int(t.link)) }
