package launcher

import (
	"bytes"
	"errors"
	"runtime"
	"syscall"

	"github.com/cordon/cordon/sandbox/internal/proc"
)

// signalled is added to a signal's number, as a shell does.
const signalled = 128

// serveThread confines a thread and starts commands from it, until the worker closes its link.
func (s *server) serveThread(m message) {
	runtime.LockOSThread() // The thread ends with this goroutine. It is not the main one, which init holds.
	worker := link(m.fds[0])
	defer worker.close()
	listener, err := confine(m.text, m.fds[1:])
	if err != nil {
		_ = worker.send(message{header: header{kind: broken}, text: []byte(err.Error())}) // or else it has gone
		return
	}
	err = worker.send(message{header: header{kind: opened}, fds: []int{listener}})
	for closeAll(listener); err == nil; {
		if m, err = worker.receive(); err == nil {
			err = worker.send(s.execute(m, worker))
		}
	}
}

func confine(filter []byte, rulesets []int) (listener int, err error) {
	defer closeAll(rulesets...)
	for _, fd := range rulesets {
		if err := proc.RestrictThread(fd); err != nil {
			return -1, err
		}
	}
	return proc.FilterThread(filter)
}

// execute returns when a command has no process left.
func (s *server) execute(m message, worker link) message {
	first, err := s.spawn(m)
	var errno syscall.Errno
	switch {
	case errors.Is(err, errCancelled):
		return message{header: header{kind: ended, value: signalled + uint32(syscall.SIGKILL)}}
	case errors.As(err, &errno):
		return message{header: header{kind: notExecuted, value: uint32(errno)}}
	case err != nil:
		return message{header: header{kind: broken}, text: []byte(err.Error())}
	}
	code := reap(first, worker)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = 0
	return message{header: header{kind: ended, value: uint32(code)}, text: []byte(s.exceeded)}
}

var errCancelled = errors.New("killed before it started")

func (s *server) spawn(m message) (pid int, err error) {
	defer closeAll(m.fds...)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(m.fds) < 3:
		return 0, errors.New("it has run out of descriptors")
	case m.command <= s.cancelled:
		return 0, errCancelled
	}
	var words []string
	for word := range bytes.SplitSeq(m.text[:len(m.text)-1], []byte{0}) {
		words = append(words, string(word))
	}
	path, dir, args, env := words[0], words[1], words[2:2+m.value], words[2+m.value:]
	pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
		Dir:   dir,
		Env:   env,
		Files: []uintptr{uintptr(m.fds[0]), uintptr(m.fds[1]), uintptr(m.fds[2])},
		// A new session has no controlling terminal.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		s.current, s.exceeded, s.firstSignal = m.command, "", 0
		select {
		case s.begun <- struct{}{}:
		default:
		}
	}
	return pid, err
}

// reap collects every process of the command, and returns the status of the first.
func reap(first int, worker link) (code int) {
	for options := syscall.WALL; ; {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, options, nil); {
		case errors.Is(err, syscall.ECHILD):
			return code
		case pid == 0:
			_ = worker.send(message{header: header{kind: lingering}}) // If it has gone, all are being killed.
			options = syscall.WALL
		case pid == first:
			if code = status.ExitStatus(); status.Signaled() {
				code = signalled + int(status.Signal())
			}
			first, options = 0, syscall.WALL|syscall.WNOHANG
		}
	}
}
