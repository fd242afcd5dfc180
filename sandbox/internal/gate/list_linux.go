package gate

import (
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// changeList is the file in which changes are listed that need no copy first: a new path, and a file that is
// moved out of the way. A line that outlives a kill is record enough, so nobody need wait for the supervisor.
type changeList struct {
	// fd is -1 where every change is announced.
	fd   int
	line []byte
	size int64

	// kept is the folder for removed files, or -1, and room is how many more bytes may go there.
	kept int
	room int64
	// A kept file's name is the prefix and a count.
	prefix string
	count  int64
	// distant holds the devices from which nothing can be moved there.
	distant map[uint64]bool
}

func newChangeList(setup *wire.Setup) changeList {
	l := changeList{fd: -1, kept: -1, prefix: rand.Text()[:16] + "-", distant: map[uint64]bool{}}
	if setup.List {
		l.fd = wire.ListFD
	}
	if setup.Kept != "" {
		l.kept, _ = openIn(MachineRoot(setup), setup.Kept, unix.O_DIRECTORY) // Without it, files are copied.
	}
	return l
}

func (a *Actor) listable(path string) bool {
	return a.list.fd >= 0 && a.short(path) != path && !a.readWithOthers(path)
}

// record reports whether it has written a line. The gate's lock must be held.
func (a *Actor) record(path, kept string) bool {
	l := &a.list
	l.line = wire.Listing{Call: a.Call, Path: a.short(path), Kept: kept, Time: time.Now()}.AppendLine(l.line[:0])
	if size, _ := unix.Write(l.fd, l.line); size < len(l.line) {
		l.fd = -1 // A torn line must stay the last, and an announcement will name the cause.
		return false
	}
	l.size += int64(len(l.line))
	return true
}

// listNew reports whether it has recorded a path that a command is about to make.
// The journal is started by the first answer that it gives.
func (a *Actor) listNew(path string) bool {
	return a.launcher != 0 && a.answered && a.listable(path) && a.record(path, "")
}

// moveAside removes a file by moving it to the kept ones, and reports whether it has. What is moved must
// never change again, and no program may find that a file which it has open is still somewhere.
func (a *Actor) moveAside(n *node) bool {
	l := &a.list
	if l.kept < 0 || n.kind() != unix.S_IFREG || n.st.Nlink != 1 || n.slash || l.distant[n.st.Dev] ||
		a.spans[n.path] != nil || !a.listable(n.path) || len(a.touched) >= maxChanges {
		return false
	}
	if open, known := inUse(n.self(), unix.F_WRLCK); open || !known {
		return false
	}
	// A path that was released a moment ago must stay until the supervisor has seen it.
	size := min(n.st.Size, n.st.Blocks*512)
	if size > l.room || !a.answered || a.unseen[n.path] {
		if a.sync(size) != nil || size > l.room {
			return false
		}
	}
	l.count++
	name := l.prefix + strconv.FormatInt(l.count, 10)
	if !a.record(n.path, name) {
		return false
	}
	err := a.renameKept(n, name, false, unix.RENAME_NOREPLACE)
	if err != nil {
		l.distant[n.st.Dev] = errors.Is(err, unix.EXDEV)
		return false
	}
	l.room -= size
	a.hold(n.path, true).left = stamp{known: true}
	a.noteChanged(n.path)
	return true
}
