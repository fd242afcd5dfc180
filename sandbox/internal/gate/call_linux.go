package gate

import (
	"bytes"
	"errors"
	"path"
	"strconv"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// call is one trapped system call.
type call struct {
	resolver
	listener  int
	id        uint64
	name      string
	args      [6]uint64
	memory    int
	threads   threads
	checkouts checkouts
	// committed is as in checkout, for the whole command.
	committed map[string]string

	value int64
	// proceed lets the kernel make the call. What lies behind a pointer can change
	// meanwhile, so it is only for calls that are safe whatever that is.
	proceed bool
	// blocking finishes a call that may wait for another process, off the gate's lock.
	blocking func() error
}

// int returns an argument that the kernel reads as an int.
func (c *call) int(i int) int { return int(int32(c.args[i])) }

// peek copies up to len(buf) bytes of the caller's memory.
func (c *call) peek(address uint64, buf []byte) (int, error) {
	if c.memory < 0 {
		local := unix.Iovec{Base: &buf[0]}
		local.SetLen(len(buf))
		if n, err := unix.ProcessVMReadv(c.tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0); err == nil {
			return n, nil
		}
		// Older container profiles refuse that call.
		fd, err := unix.Open(proc.Path(c.tid, "mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if errors.Is(err, unix.EACCES) {
			return 0, c.refuse("process", c.name, strconv.Itoa(c.tid), "the gate cannot read this program's arguments; is its file readable?")
		} else if err != nil {
			return 0, err
		}
		c.memory, c.held = fd, append(c.held, fd)
	}
	n, err := unix.Pread(c.memory, buf, int64(address))
	if err != nil || n == 0 {
		return 0, unix.EFAULT
	}
	return n, nil
}

func (c *call) bytes(address uint64, size int) ([]byte, error) {
	buf := make([]byte, size)
	if size == 0 {
		return buf, nil
	}
	n, err := c.peek(address, buf)
	if err == nil && n < size {
		err = unix.EFAULT
	}
	return buf, err
}

func (c *call) string(address uint64) (string, error) {
	// Most paths are short, and a longer read pins a second page.
	buf := make([]byte, 256)
	for got := 0; got < unix.PathMax; buf = append(buf, make([]byte, unix.PathMax-len(buf))...) {
		n, err := c.peek(address+uint64(got), buf[got:])
		if err != nil {
			return "", err
		}
		got += n
		if text, _, ended := bytes.Cut(buf[:got], []byte{0}); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// poke writes a result into the caller's memory. The worker has no write right
// in /proc, so this needs process_vm_writev, which old container profiles refuse.
func (c *call) poke(address uint64, data []byte) error {
	if err := c.valid(); err != nil {
		return err
	}
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	_, err := unix.ProcessVMWritev(c.tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return err
}

// at is a path argument and the descriptor that it is relative to.
type at struct {
	dir     int
	address uint64
}

func (c *call) cwd(path int) at     { return at{unix.AT_FDCWD, c.args[path]} }
func (c *call) at(dir, path int) at { return at{c.int(dir), c.args[path]} }

// descriptor returns the file that one of the caller's descriptors is open on.
func (c *call) descriptor(number int) (*node, error) {
	fd, err := c.ownFile(number)
	if err != nil {
		return nil, err
	}
	n, err := held(fd)
	if err != nil {
		return nil, err
	}
	return n, c.valid()
}

// lookup resolves a path that has been copied from the caller.
func (c *call) lookup(dir int, name string, follow bool) (n *node, err error) {
	if name == "" {
		return nil, unix.ENOENT
	}
	from := &node{}
	if !path.IsAbs(name) {
		if from.fd, err = c.ownFile(dir); err != nil {
			return nil, err
		}
	}
	if n, err = c.resolve(from, name, follow); err != nil {
		return nil, err
	}
	return n, c.valid()
}

// isThere quickly finds a file that an absolute path in the workspace names through no link. Installers
// try to make the folder of every file that they write, and it is there as a rule.
func (c *call) isThere(p at) bool {
	name, err := c.string(p.address)
	if err != nil || !policy.Within(name, c.setup.Workspace) {
		return false
	}
	fd, err := openDirect(unix.AT_FDCWD, name, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}

// entry resolves a path to a name in a folder, which need not exist.
func (c *call) entry(p at) (*node, error) {
	name, err := c.string(p.address)
	if err != nil {
		return nil, err
	}
	return c.lookup(p.dir, name, false)
}

// file resolves a path to a file that exists, under AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
func (c *call) file(p at, flags int) (*node, error) {
	if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return nil, unix.EINVAL
	}
	name, err := c.string(p.address)
	if err != nil {
		return nil, err
	}
	if name == "" && flags&unix.AT_EMPTY_PATH != 0 {
		return c.descriptor(p.dir)
	}
	n, err := c.lookup(p.dir, name, flags&unix.AT_SYMLINK_NOFOLLOW == 0 || endsInSlash(name))
	if err != nil {
		return nil, err
	}
	return n, n.mustExist()
}

// opened is descriptor, for calls that need a file that was really opened.
func (c *call) opened(fd int) (*node, error) {
	if !c.reallyOpen(fd) {
		return nil, unix.EBADF
	}
	return c.descriptor(fd)
}

func endsInSlash(name string) bool { return name != "" && name[len(name)-1] == '/' }

func (n *node) mustExist() error {
	switch {
	case !n.exists():
		return unix.ENOENT
	case n.slash && n.kind() != unix.S_IFDIR:
		return unix.ENOTDIR
	}
	return nil
}
