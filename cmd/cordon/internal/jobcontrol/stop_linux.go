package jobcontrol

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var stopSignals = []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU}

// action is the kernel's struct sigaction. Once Go has caught a signal that stops
// a process, os/signal has no way to give it its default effect again.
type action struct{ handler, _, _, _ uint64 }

// SIG_DFL and SIG_IGN.
const (
	byDefault = iota
	ignore
)

// swap installs to, unless that is nil, and returns the action before.
func swap(s syscall.Signal, to *action) (from action) {
	const maskSize = 8
	// It fails only for a bad signal or pointer.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(to)), uintptr(unsafe.Pointer(&from)), maskSize, 0, 0)
	return from
}

func ignored(s syscall.Signal) bool { return swap(s, nil).handler == ignore }

// stopSelf returns when the process is continued. It stops by s and not by SIGSTOP, so that the shell
// reports the usual cause, and the kernel lets it run on where no shell is there to continue it.
func (*Job) stopSelf(s syscall.Signal, wholeGroup bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	caught := swap(s, &action{handler: ignore})
	defer swap(s, &caught)
	if wholeGroup {
		_ = unix.Kill(0, s) // The group holds us, at least.
	}
	swap(s, &action{handler: byDefault})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), s) // Sent to this thread, it takes effect before the call returns.
}
