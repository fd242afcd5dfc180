package view

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// Unshare makes a process start in new namespaces, with the capabilities that Build and its overlays need there.
// It has no user until MapUsers has been called.
func Unshare(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET | unix.CLONE_NEWUTS
	// Go would copy our address space, so that it could write the maps while the child waits. That takes milliseconds.
	attr.Cloneflags |= unix.CLONE_VFORK | unix.CLONE_VM
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN,
		unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID, unix.CAP_SETFCAP,
	}
}

// MapUsers makes a process that Unshare started the same user as this one.
func MapUsers(pid int) error {
	write := func(name, text string) error { return os.WriteFile(proc.Path(pid, name), []byte(text), 0) }
	return errors.Join(
		write("uid_map", sameIDs("uid_map", os.Geteuid(), unix.CAP_SETUID)),
		write("setgroups", "deny"),
		write("gid_map", sameIDs("gid_map", os.Getegid(), unix.CAP_SETGID)))
}

// sameIDs maps every id to itself, if this process has the capability for that. Otherwise it may map only
// its own, and the files of other users seem to be nobody's.
func sameIDs(table string, own int, capability uint) (ranges string) {
	var held [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]) == nil && held[0].Effective&(1<<capability) != 0 {
		text, _ := os.ReadFile("/proc/self/" + table) // without it, one id will do
		for words := strings.Fields(string(text)); len(words) >= 3; words = words[3:] {
			ranges += fmt.Sprintln(words[0], words[0], words[2])
		}
	}
	if ranges == "" {
		return fmt.Sprintln(own, own, 1)
	}
	return ranges
}
