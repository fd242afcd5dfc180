package launcher

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// keeper is the launcher process's state.
type keeper struct {
	worker link
	abi    int
	// filters holds those that have been needed, by the kind of start.
	filters map[kind]confine.Filter
	// ready holds the thread for the next start of each kind.
	ready  map[kind]*thread
	limits limits
	// gone is closed when the current command has no process left.
	gone chan struct{}
}

// run is the launcher process. It returns when the worker has gone and so has its command.
func run(args []string) error {
	k := &keeper{worker: link(0), ready: map[kind]*thread{}, gone: make(chan struct{})}
	close(k.gone)
	if len(args) != 1 {
		return errors.New("not started by a worker")
	}
	if _, err := fmt.Sscan(args[0], &k.abi, &k.limits.processes, &k.limits.memory); err != nil {
		return fmt.Errorf("not started by a worker: %w", err)
	}
	plain, err := confine.NewFilter(k.abi, false)
	k.filters = map[kind]confine.Filter{start: plain}
	if err = errors.Join(err, confine.Undumpable(), proc.AdoptOrphans()); err != nil {
		return err
	}
	for {
		for how, filter := range k.filters {
			if k.ready[how] == nil && filter != nil {
				k.ready[how] = newThread(filter)
			}
		}
		m, err := k.worker.receive()
		if err == nil && m.kind != kill {
			k.start(m)
			continue
		}
		k.kill(k.gone)
		if err != nil {
			return nil //nolint:nilerr // a closed link is how a worker says goodbye
		}
	}
}

func (k *keeper) start(m message) {
	pid, listener, err := k.spawn(m)
	for _, fd := range m.fds {
		unix.Close(fd)
	}
	var errno unix.Errno
	switch {
	case err == nil:
		k.tell(message{kind: started, fds: []int{listener}})
		k.gone = make(chan struct{})
		go k.reap(pid, k.gone)
		go k.watch(k.gone)
	case listener >= 0 && errors.As(err, &errno):
		k.tell(message{kind: notExecuted, value: int(errno)})
	default:
		k.tell(message{kind: broken, words: []string{err.Error()}})
	}
	if listener >= 0 {
		unix.Close(listener)
	}
}

// spawn confines a throwaway thread and starts the command from it.
func (k *keeper) spawn(m message) (pid, listener int, err error) {
	landlock := k.abi != 0
	switch {
	case len(m.fds) < 3, landlock && len(m.fds) < 4:
		return 0, -1, errors.New("the launcher has run out of descriptors")
	case !landlock && m.kind != startGatingReads:
		return 0, -1, errors.New("neither Landlock nor the gate would judge the command's reads")
	case k.filters[m.kind] == nil:
		if k.filters[m.kind], err = confine.NewFilter(k.abi, true); err != nil {
			return 0, -1, err
		}
		k.ready[m.kind] = newThread(k.filters[m.kind])
	}
	defer delete(k.ready, m.kind)
	path, dir, args, env := m.words[0], m.words[1], m.words[2:2+m.value], m.words[2+m.value:]
	listener, err = k.ready[m.kind].do(func() (err error) {
		if landlock {
			if err := confine.RestrictThread(m.fds[3]); err != nil {
				return errors.New(err.Error()) // an Errno would be taken for the program's own failure
			}
		}
		pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
			Dir:   dir,
			Env:   env,
			Files: []uintptr{uintptr(m.fds[0]), uintptr(m.fds[1]), uintptr(m.fds[2])},
			// A new session has no controlling terminal.
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
		return err
	})
	return pid, listener, err
}

// reap collects every process of the command, and reports the status of the first.
func (k *keeper) reap(first int, gone chan struct{}) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			close(gone)
			k.tell(message{kind: emptied})
			return
		case pid == first && status.Signaled():
			k.tell(message{kind: exited, value: 128 + int(status.Signal())})
		case pid == first:
			k.tell(message{kind: exited, value: status.ExitStatus()})
		}
	}
}

// kill returns once the command has no process left.
func (k *keeper) kill(gone chan struct{}) {
	for {
		select {
		case <-gone:
			return
		default:
			proc.KillDescendants()
			time.Sleep(200 * time.Microsecond)
		}
	}
}

// tell drops the error, since the main loop will find the link closed.
func (k *keeper) tell(m message) { _ = k.worker.send(m) }
