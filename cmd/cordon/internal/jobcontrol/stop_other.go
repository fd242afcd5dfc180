//go:build !linux

package jobcontrol

import (
	"os"
	"os/signal"
	"syscall"
)

var stopSignals = []syscall.Signal{syscall.SIGTSTP}

func ignored(s syscall.Signal) bool { return signal.Ignored(s) }

// stopSelf returns when the process is continued. It takes SIGSTOP, since Go keeps its handler for the others.
func (j *Job) stopSelf(_ syscall.Signal, wholeGroup bool) {
	target := os.Getpid()
	if wholeGroup {
		target = 0
	}
	if syscall.Kill(target, syscall.SIGSTOP) == nil {
		<-j.continues
	}
}
