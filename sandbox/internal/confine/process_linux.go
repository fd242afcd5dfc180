package confine

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// DropPrivileges takes every capability but the kept ones from the calling thread and what it starts, for good.
func DropPrivileges(kept ...uintptr) error {
	// With no_new_privs, not even root regains capabilities by exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no_new_privs: %w", err)
	}
	var sets [2]unix.CapUserData
	for _, capability := range kept {
		sets[0].Permitted |= 1 << capability
	}
	sets[0].Inheritable = sets[0].Permitted // They stay ambient.
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]))
}

// capabilities is what capset reads. As a package's variable it stays where it is.
var capabilities struct {
	header unix.CapUserHeader
	none   [2]unix.CapUserData
}

// DropProcessPrivileges takes every capability from every thread. Only no_new_privs keeps root from regaining them by exec.
func DropProcessPrivileges() error {
	capabilities.header.Version = unix.LINUX_CAPABILITY_VERSION_3
	header, none := unsafe.Pointer(&capabilities.header), unsafe.Pointer(&capabilities.none)
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(header), uintptr(none), 0); errno != 0 {
		return os.NewSyscallError("capset", errno)
	}
	return nil
}

// OnOwnThread runs f on a thread that ends with it, so that whatever f does
// to the thread reaches no other goroutine.
func OnOwnThread(f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread never ends, so hold it while another does the job.
		defer runtime.UnlockOSThread()
		done <- OnOwnThread(f)
	}()
	return <-done
}

// SealDescriptors keeps descriptors that this process inherited by accident from its children.
func SealDescriptors() error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return fmt.Errorf("the sandbox needs /proc: %w", err)
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}
