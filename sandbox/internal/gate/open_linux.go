package gate

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// maxRaces bounds how often an open is tried again because another run created the file first.
const maxRaces = 8

func (c *call) openFile(p at, flags, mode int) error {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	if err := checkOpenFlags(flags); err != nil {
		return err
	}
	name, err := c.string(p.address)
	if err != nil {
		return err
	}
	c.appending = flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND
	follow := flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive
	if endsInSlash(name) {
		follow = flags&unix.O_CREAT == 0
	}
	for try := 0; ; try++ {
		n, err := c.lookup(p.dir, name, follow)
		switch {
		case errors.Is(err, unix.ENOENT) && flags&unix.O_CREAT != 0 && c.absentOutside():
			_, err = c.judge("open", target{path: c.absent, kind: unix.S_IFREG}, creates)
			return err
		case err != nil:
			return err
		case flags&unix.O_CREAT != 0 && n.slash && !n.dots():
			return unix.EISDIR
		case n.exists() && flags&exclusive == exclusive:
			return unix.EEXIST
		case n.exists() || flags&unix.O_CREAT == 0:
			return c.openExisting(n, flags, mode)
		}
		c.adoptUmask()
		if c.isConfigFile(n.path) {
			return c.openDraft(n, flags, mode)
		}
		// O_EXCL keeps the kernel from following a link that appeared after the judgement.
		err = c.changeEntry("open", n, n.target(unix.S_IFREG), creates, func() error {
			return c.openAndGive(n.path, n.dir, n.name, flags|unix.O_EXCL, mode)
		})
		if err == nil {
			c.noteLock(n)
		}
		if !errors.Is(err, unix.EEXIST) || try == maxRaces {
			return err
		}
	}
}

// checkOpenFlags rejects what the kernel rejects before it looks at the path.
func checkOpenFlags(flags int) error {
	unnamed, folder := flags&(unix.O_TMPFILE&^unix.O_DIRECTORY) != 0, flags&unix.O_DIRECTORY != 0
	if folder && flags&unix.O_CREAT != 0 || unnamed && (!folder || flags&unix.O_ACCMODE == unix.O_RDONLY) {
		return unix.EINVAL
	}
	return nil
}

// openAndGive opens name in dir, which is the file at a real path, for the caller.
func (c *call) openAndGive(path string, dir int, name string, flags, mode int) error {
	fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, uint32(mode))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		c.noteOpened(fd, flags)
		c.noteWriter(path, fd)
	}
	return c.give(fd, flags&unix.O_CLOEXEC != 0)
}

func (c *call) openExisting(n *node, flags, mode int) error {
	reopen := func() error {
		return c.openAndGive(n.path, unix.AT_FDCWD, n.self(), flags&^(unix.O_CREAT|unix.O_NOFOLLOW), mode)
	}
	switch err := n.mustExist(); {
	case err != nil:
		return err
	case flags&unix.O_DIRECTORY != 0 && n.kind() != unix.S_IFDIR:
		return unix.ENOTDIR
	case n.kind() == unix.S_IFLNK:
		return unix.ELOOP
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		// The file has no name until a link gives it one, and that is judged too.
		if _, err := c.judge("open", target{path: join(n.path, "#tmpfile"), kind: unix.S_IFREG}, creates); err != nil {
			return err
		}
		c.adoptUmask()
		return reopen()
	case n.kind() == unix.S_IFDIR:
		return unix.EISDIR
	case n.kind() == unix.S_IFSOCK:
		return unix.ENXIO
	case n.terminal():
		return c.openTerminal(n, flags)
	case policy.Within(n.path, "/proc") && path.Base(n.path) == "mem":
		return c.refuse("process", "open", "/proc/PID/mem", "a debugger must write through ptrace instead, as gdb does from version 13")
	case n.sink(), n.anonymous(), flags&(unix.O_ACCMODE|unix.O_TRUNC) == 0 && c.plainlyReadable(n):
		return reopen()
	case n.kind() == unix.S_IFIFO:
		if _, err := c.judge("open", n.target(0), alters); err != nil {
			return err
		}
		c.blocking = func() error { return c.openFIFO(n, flags&^(unix.O_CREAT|unix.O_NOFOLLOW)) }
		return nil
	case n.kind() == unix.S_IFREG && n.dir >= 0 && c.isConfigFile(n.path):
		return c.openDraft(n, flags, mode)
	}
	return c.alter("open", n, reopen)
}

// sink reports whether n is one of the devices that every command may use.
func (n *node) sink() bool {
	return n.kind() == unix.S_IFCHR && slices.Contains(confine.Devices, n.path)
}

// plainlyReadable is for O_RDONLY|O_CREAT on a file that exists, as flock(1)
// uses. It changes nothing, but the gate can read more than the caller.
func (c *call) plainlyReadable(n *node) bool {
	return n.kind() == unix.S_IFREG && n.st.Nlink == 1 && n.named() && c.areaOf(n.path) != nil &&
		!c.Secret(n.path, &n.st) && !c.closed(n.path)
}

const (
	fifoPause = time.Millisecond
	// errRestart is the kernel's ERESTARTSYS: it runs the handler, then restarts the call or gives EINTR.
	// A thread that has no signal would see the number itself.
	errRestart = unix.Errno(512)
)

// openFIFO waits for a FIFO's reader by polling, since a thread of ours that
// blocked in open could not be called back when the caller dies.
func (c *call) openFIFO(n *node, flags int) error {
	for {
		fd, err := unix.Open(n.self(), flags|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			defer unix.Close(fd)
			return errors.Join(unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0), c.give(fd, flags&unix.O_CLOEXEC != 0))
		}
		if !errors.Is(err, unix.ENXIO) || flags&unix.O_NONBLOCK != 0 {
			return err
		}
		time.Sleep(fifoPause)
		if c.signalled() {
			return errRestart
		}
		if err := c.valid(); err != nil {
			return err
		}
	}
}

// signalled reports whether a signal waits for the caller, which cannot take it until we answer.
// One for its process may be another thread's. The caller's own shows in its sleep, which it has made deeper.
func (c *call) signalled() bool {
	status := proc.Read(c.tid, "status")
	waiting := status.Number("SigPnd", 16) | status.Number("ShdPnd", 16)
	return waiting&^status.Number("SigBlk", 16) != 0 && bytes.Contains(status, []byte("\nState:\tD"))
}

func (c *call) truncate(p at, size int64) error {
	if size < 0 {
		return unix.EINVAL
	}
	n, err := c.file(p, 0)
	switch {
	case err != nil:
		return err
	case n.kind() == unix.S_IFDIR:
		return unix.EISDIR
	case n.kind() != unix.S_IFREG:
		return unix.EINVAL
	}
	return c.alter("truncate", n, func() error { return unix.Truncate(n.self(), size) })
}
