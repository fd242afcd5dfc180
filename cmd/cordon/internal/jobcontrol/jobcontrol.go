// Package jobcontrol makes Cordon and its commands one job to the user's shell. The commands
// have sessions of their own, or are in a container, so the terminal cannot stop them itself.
package jobcontrol

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// Job is this process, as its shell sees it.
type Job struct {
	pause func(during func())
	// stops gets the signals that stop a job, and continues gets SIGCONT.
	stops, continues chan os.Signal
	// stoppable is false where the shell has turned Ctrl-Z off, as it does inside $(...).
	stoppable bool
	// onCtrlZ is set while the terminal UI has the screen.
	onCtrlZ  atomic.Pointer[func()]
	stopping sync.Mutex
}

// Follow makes each signal that stops this process stop it inside pause.
func Follow(pause func(during func())) *Job {
	j := &Job{pause: pause, stops: make(chan os.Signal, 1), continues: make(chan os.Signal, 1), stoppable: !ignored(syscall.SIGTSTP)}
	signal.Notify(j.continues, syscall.SIGCONT)
	for _, s := range stopSignals {
		if !ignored(s) {
			signal.Notify(j.stops, s)
		}
	}
	go func() {
		for s := range j.stops {
			number, _ := s.(syscall.Signal)
			j.handle(number)
		}
	}()
	return j
}

func (j *Job) handle(s syscall.Signal) {
	switch ask := j.onCtrlZ.Load(); {
	case s != syscall.SIGTSTP && InForeground():
		// A call on the terminal repeats its signal until we stop, so some arrive after fg.
	case ask != nil && InForeground():
		(*ask)()
	default:
		j.stop(s, false)
	}
}

// OnCtrlZ has SIGTSTP call ask, which is to give the terminal back and call Suspend, until undo is called.
func (j *Job) OnCtrlZ(ask func()) (undo func()) {
	j.onCtrlZ.Store(&ask)
	return func() { j.onCtrlZ.Store(nil) }
}

// Suspend does what Ctrl-Z does on a terminal that is not raw, and returns at fg or bg.
func (j *Job) Suspend() {
	if j.stoppable {
		j.stop(syscall.SIGTSTP, true)
	}
}

func (j *Job) stop(s syscall.Signal, wholeGroup bool) {
	j.stopping.Lock()
	defer j.stopping.Unlock()
	drain(j.continues)
	j.pause(func() {
		// Under a script the shell does not wait for us to stop, and may have resumed the job already.
		if len(j.continues) == 0 {
			j.stopSelf(s, wholeGroup)
		}
	})
	drain(j.stops)
}

func drain(signals <-chan os.Signal) {
	select {
	case <-signals:
	default:
	}
}
