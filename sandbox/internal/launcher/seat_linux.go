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

// sit confines a thread and starts commands from it, until the worker closes the seat.
func (k *keeper) sit(m message) {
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
			err = worker.send(k.execute(m, worker))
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
func (k *keeper) execute(m message, worker link) message {
	first, err := k.spawn(m)
	var errno syscall.Errno
	switch {
	case errors.Is(err, errDoomed):
		return message{header: header{kind: ended, value: signalled + uint32(syscall.SIGKILL)}}
	case errors.As(err, &errno):
		return message{header: header{kind: notExecuted, value: uint32(errno)}}
	case err != nil:
		return message{header: header{kind: broken}, text: []byte(err.Error())}
	}
	code := reap(first, worker)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.current = 0
	return message{header: header{kind: ended, value: uint32(code)}, text: []byte(k.passed)}
}

var errDoomed = errors.New("killed before it started")

func (k *keeper) spawn(m message) (pid int, err error) {
	defer closeAll(m.fds...)
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case len(m.fds) < 3:
		return 0, errors.New("it has run out of descriptors")
	case m.command <= k.doomed:
		return 0, errDoomed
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
		k.current, k.passed, k.told = m.command, "", 0
		select {
		case k.begun <- struct{}{}:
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
