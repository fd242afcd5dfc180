package gate

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// subject finds the file that a call is about, once its other arguments are copied.
type subject func() (*node, error)

func (c *call) named(p at, flags int) subject {
	return func() (*node, error) { return c.file(p, flags) }
}

func (c *call) byFD(arg int) subject {
	return func() (*node, error) { return c.opened(c.int(arg)) }
}

func (c *call) alterMetadata(op string, find subject, do func(*node) error) error {
	n, err := find()
	if err != nil {
		return err
	}
	return c.alter(op, n, func() error { return do(n) })
}

func (c *call) chmod(find subject, mode int) error {
	n, err := find()
	if err != nil {
		return err
	}
	if n.kind() == unix.S_IFREG && n.st.Nlink == 1 && n.named() && c.isConfigFile(n.path) {
		return c.chmodConfig(n, uint32(mode))
	}
	return c.alter("chmod", n, func() error {
		if n.kind() == unix.S_IFLNK {
			return unix.EOPNOTSUPP
		}
		if err := c.keepsGitUsable(n, uint32(mode)); err != nil {
			return err
		}
		return unix.Chmod(n.self(), uint32(mode))
	})
}

func (c *call) chown(find subject, user, group int) error {
	return c.alterMetadata("chown", find, func(n *node) error {
		return unix.Fchownat(n.fd, "", user, group, unix.AT_EMPTY_PATH)
	})
}

// precision is the nanoseconds in the unit of a timestamp's second field, or 0 if it has none.
type precision int64

const (
	seconds      precision = 0
	microseconds precision = 1000
	nanoseconds  precision = 1
)

func (c *call) utimes(p at, address uint64, unit precision, flags int) error {
	times, err := c.times(address, unit)
	if err != nil || times != nil && times[0].Nsec == unix.UTIME_OMIT && times[1].Nsec == unix.UTIME_OMIT {
		return err
	}
	var n *node
	switch {
	case p.address != 0 || p.dir == unix.AT_FDCWD:
		n, err = c.file(p, flags)
	case flags != 0:
		err = unix.EINVAL
	default:
		n, err = c.opened(p.dir)
	}
	// Scripts touch /dev/null, and its times mean nothing.
	if err != nil || n.sink() && times == nil {
		return err
	}
	return c.alter("utimes", n, func() error { return unix.UtimesNanoAt(n.fd, "", times, unix.AT_EMPTY_PATH) })
}

// touchWritten sets the times of a file that the caller has open for writing, as archivers do to every file. That needs
// no judgement and no lock, since whoever may write a file can change its times anyway. It reports whether it has.
func (c *call) touchWritten() bool {
	if c.name != "utimensat" || c.args[1] != 0 || c.int(3) != 0 {
		return false
	}
	fd := c.writtenFile(c.int(0))
	if fd < 0 {
		return false
	}
	times, err := c.times(c.args[2], nanoseconds)
	return err == nil && unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH) == nil
}

// times copies a pair of timestamps; nil means now.
func (c *call) times(address uint64, unit precision) ([]unix.Timespec, error) {
	if address == 0 {
		return nil, nil
	}
	size := 16
	if unit == seconds {
		size = 8
	}
	raw, err := c.bytes(address, 2*size)
	if err != nil {
		return nil, err
	}
	times := make([]unix.Timespec, 2)
	for i := range times {
		times[i].Sec = int64(binary.NativeEndian.Uint64(raw[i*size:]))
		if unit == seconds {
			continue
		}
		fraction := int64(binary.NativeEndian.Uint64(raw[i*size+8:]))
		if unit == microseconds && (fraction < 0 || fraction >= 1e6) {
			return nil, unix.EINVAL
		}
		times[i].Nsec = fraction * int64(unit)
	}
	return times, nil
}

// The kernel's XATTR_SIZE_MAX and XATTR_NAME_MAX.
const maxAttribute, maxAttributeName = 64 << 10, 255

func (c *call) attributeName() (string, error) {
	name, err := c.string(c.args[1])
	if errors.Is(err, unix.ENAMETOOLONG) || err == nil && (name == "" || len(name) > maxAttributeName) {
		err = unix.ERANGE
	}
	return name, err
}

func (c *call) setxattr(find subject) error {
	if c.int(4)&^(unix.XATTR_CREATE|unix.XATTR_REPLACE) != 0 {
		return unix.EINVAL
	}
	name, err := c.attributeName()
	if err != nil {
		return err
	}
	if c.args[3] > maxAttribute {
		return unix.E2BIG
	}
	value, err := c.bytes(c.args[2], int(c.args[3]))
	if err != nil {
		return err
	}
	return c.alterMetadata("setxattr", find, func(n *node) error { return unix.Setxattr(n.self(), name, value, c.int(4)) })
}

func (c *call) removexattr(find subject) error {
	name, err := c.attributeName()
	if err != nil {
		return err
	}
	return c.alterMetadata("removexattr", find, func(n *node) error { return unix.Removexattr(n.self(), name) })
}
