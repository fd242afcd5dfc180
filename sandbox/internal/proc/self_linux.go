package proc

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// The kernel's constants that syscall lacks.
const (
	setChildSubreaper    = 36
	landlockRestrictSelf = 446
	seccompSetModeFilter = 1
	newListener          = 1 << 3
	waitKillableRecv     = 1 << 5
)

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.Syscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

// AdoptOrphans makes this process the parent of every descendant that loses its own.
func AdoptOrphans() error { return prctl(setChildSubreaper, 1) }

// Undumpable closes this process's memory and descriptors to others of the same user.
func Undumpable() error { return prctl(syscall.PR_SET_DUMPABLE, 0) }

// RestrictThread confines the calling thread with the Landlock ruleset open at fd.
func RestrictThread(fd int) error {
	if _, _, errno := syscall.Syscall(landlockRestrictSelf, uintptr(fd), 0, 0); errno != 0 {
		return os.NewSyscallError("enforce a Landlock ruleset", errno)
	}
	return nil
}

// FilterThread puts a seccomp program on the calling thread, which must be locked and
// never reused, and returns the descriptor on which the gate listens.
func FilterThread(filter []byte) (listener int, err error) {
	seccomp, known := map[string]uintptr{"amd64": 317, "arm64": 277}[runtime.GOARCH]
	if !known {
		return -1, errors.New("no system call table for " + runtime.GOARCH)
	}
	program := syscall.SockFprog{
		Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0])),
	}
	// Without WAIT_KILLABLE_RECV a signal restarts a call that the gate has already performed.
	fd, _, errno := syscall.Syscall(seccomp, seccompSetModeFilter, newListener|waitKillableRecv, uintptr(unsafe.Pointer(&program)))
	switch errno {
	case 0:
		return int(fd), nil
	case syscall.EBUSY:
		return -1, errors.New("another seccomp listener already watches this process, as inside Cordon itself " +
			"or on WSL2 with mirrored networking; run Cordon outside it, for example in a docker container")
	default:
		return -1, errors.New("seccomp user notification is not available (" + errno.Error() + "); it needs Linux 5.19 or later")
	}
}
