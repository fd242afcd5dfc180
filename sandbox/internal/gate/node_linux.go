package gate

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// node is where a path led. Calls are made on its descriptors, never on the path.
type node struct {
	// dir holds name. It is -1 for a file reached through a descriptor.
	dir  int
	name string
	// slash records a trailing slash.
	slash bool
	// fd is the file itself, or -1 if there is none.
	fd int
	st unix.Stat_t
	// path is absolute and passes through no link.
	path string
}

func (n *node) exists() bool { return n.fd >= 0 }
func (n *node) kind() uint32 { return n.st.Mode & unix.S_IFMT }

// dots reports whether the last element is "." or "..". No call can make,
// remove or rename those, so the kernel may be left to choose the error.
func (n *node) dots() bool { return n.name == "." || n.name == ".." }

// entry is the name to give the kernel, which has its own rules for a trailing slash.
func (n *node) entry() string {
	if n.slash {
		return n.name + "/"
	}
	return n.name
}

// target describes n; kind is the type to be created, if n does not exist.
func (n *node) target(kind uint32) target {
	if n.exists() {
		kind = n.kind()
	}
	return target{path: n.path, kind: kind, exists: n.exists()}
}

// self is a path to n that no rename can redirect.
func (n *node) self() string { return selfPath(n.fd) }

func selfPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// pathOf asks the kernel where a descriptor leads.
func pathOf(fd int) (string, error) {
	path, err := readlink(unix.AT_FDCWD, selfPath(fd))
	if errors.Is(err, unix.ENAMETOOLONG) {
		return deepPathOf(fd)
	}
	return path, err
}

// deepPathOf names a folder that lies deeper than PATH_MAX, by finding it in its parent.
func deepPathOf(fd int) (string, error) {
	var st, entry unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return "", unix.ENAMETOOLONG
	}
	up, err := unix.Openat(fd, "..", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	parent := os.NewFile(uintptr(up), "..")
	defer parent.Close()
	names, _ := parent.Readdirnames(0) // a short listing ends in ENOENT below
	for _, name := range names {
		if unix.Fstatat(up, name, &entry, unix.AT_SYMLINK_NOFOLLOW) == nil && inodeOf(&entry) == inodeOf(&st) {
			path, err := pathOf(up)
			return join(path, name), err
		}
	}
	return "", unix.ENOENT
}

func readlink(dir int, name string) (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buf[:])
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}
