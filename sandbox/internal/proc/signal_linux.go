package proc

import (
	"os"
	"syscall"
)

// SignalDescendants sends a signal once to each group in this process's tree, as a terminal does to
// one. The groups are listed first, so that what a handler starts in order to clean up is not hit.
func SignalDescendants(signal syscall.Signal) {
	groups := map[int]bool{}
	for pid := range Descendants(os.Getpid()) {
		if group, ok := foreignGroup(pid); ok {
			groups[group] = true
		}
	}
	for group := range groups {
		Signal(-group, signal)
	}
}

// Signal sends a signal that takes effect in a stopped process too. One that has gone is no error.
func Signal(id int, signal syscall.Signal) {
	_ = syscall.Kill(id, signal)
	_ = syscall.Kill(id, syscall.SIGCONT)
}

// Ignores reports whether a process has set a signal to be ignored.
func Ignores(pid int, signal syscall.Signal) bool {
	return Read(pid, "status").Number("SigIgn", 16)&(1<<(signal-1)) != 0
}

// foreignGroup returns a descendant's group, unless it is still ours.
func foreignGroup(pid int) (group int, ok bool) {
	group, err := syscall.Getpgid(pid)
	return group, err == nil && group > 1 && group != syscall.Getpgrp()
}
