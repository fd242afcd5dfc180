// Package proc reads process trees from /proc and ends them, and confines the calling thread.
// A launcher needs it early, so it imports only what the launcher may.
package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// Path names a file of a process or thread.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Fields is a file of "Name: value" lines, such as status.
type Fields []byte

// Read returns one of a process's files; it is empty if the process has gone.
func Read(pid int, name string) Fields {
	fd, err := syscall.Open(Path(pid, name), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var text Fields
	var buf [4096]byte
	for {
		n, _ := syscall.Read(fd, buf[:])
		if n <= 0 {
			return text
		}
		text = append(text, buf[:n]...)
	}
}

// Number returns a field's first word, or -1. It never looks at the first
// line, where status has the name that the process chose for itself.
func (f Fields) Number(name string, base int) int64 {
	_, rest, _ := bytes.Cut(f, []byte("\n"+name+":"))
	for word := range bytes.FieldsSeq(rest) {
		if n, err := strconv.ParseUint(string(word), base, 64); err == nil {
			return int64(n)
		}
		break
	}
	return -1
}

// Children lists the children of all of a process's threads.
func Children(pid int) []int {
	threads, _ := os.ReadDir(Path(pid, "task")) // a process that has gone has none
	var children []int
	for _, t := range threads {
		for word := range bytes.FieldsSeq(Read(pid, "task/"+t.Name()+"/children")) {
			if child, err := strconv.Atoi(string(word)); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// Descendants yields a process's descendants, each before its children are listed.
func Descendants(pid int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for queue := Children(pid); len(queue) > 0; queue = queue[1:] {
			if !yield(queue[0]) {
				return
			}
			queue = append(queue, Children(queue[0])...)
		}
	}
}

// maxDepth bounds a walk towards init, which reused ids could turn into a loop.
const maxDepth = 1 << 16

// Ancestor returns the nearest ancestor of a process or thread that satisfies match, or 0.
func Ancestor(pid int, match func(int) bool) int {
	for range maxDepth {
		if pid = int(Read(pid, "status").Number("PPid", 10)); pid <= 0 {
			break
		}
		if match(pid) {
			return pid
		}
	}
	return 0
}

// KillDescendants makes one pass over this process's tree. A process that was
// forked or adopted meanwhile is missed, so callers repeat it until they have no child.
func KillDescendants() {
	for pid := range Descendants(os.Getpid()) {
		Kill(pid)
	}
}

// Kill kills a descendant and its group. That is atomic, so a fork bomb cannot
// outrun it; and commands have their own session, so the group holds no stranger.
func Kill(pid int) {
	if group, ok := foreignGroup(pid); ok {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone already
}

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
