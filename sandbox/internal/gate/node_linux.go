package gate

import (
	"errors"
	"os"
	"strconv"
	"sync"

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
	return target{path: n.path, kind: kind, exists: n.exists(), removable: n}
}

// self is a path to n that no rename can redirect.
func (n *node) self() string { return selfPath(n.fd) }

func selfPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// ownFDs is the folder of this process's descriptors. New opens it.
var ownFDs = -1

// pathOf asks the kernel where a descriptor leads.
func pathOf(fd int) (string, error) {
	path, err := readlink(ownFDs, strconv.Itoa(fd))
	if errors.Is(err, unix.ENAMETOOLONG) {
		return deepPathOf(fd)
	}
	return path, err
}

// deepStride is how many levels deepPathOf climbs before it asks the kernel
// again, since each answer costs as much as the path is deep.
const deepStride = 128

// deepPathOf names a folder that lies deeper than PATH_MAX, by finding each level in its parent.
func deepPathOf(fd int) (string, error) {
	below := ""
	for level := 0; level < deepStride && len(below) < unix.PathMax/4; level++ {
		parent, name, err := parentOf(fd)
		if err != nil {
			return "", err
		}
		defer unix.Close(parent)
		fd, below = parent, "/"+name+below
	}
	path, err := pathOf(fd)
	return path + below, err
}

// deepNames maps a deep folder's inode to the name that it last had. Listing
// its parent instead costs a Landlock check as long as the path.
var deepNames sync.Map

func parentOf(fd int) (parent int, name string, err error) {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return -1, "", unix.ENAMETOOLONG
	}
	if parent, err = unix.Openat(fd, "..", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return -1, "", err
	}
	id := inodeOf(&st)
	fits := func(name string) bool {
		return unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && inodeOf(&st) == id
	}
	last, _ := deepNames.Load(id)
	if name, ok := last.(string); ok && fits(name) {
		return parent, name, nil
	}
	entries, _ := os.ReadDir(selfPath(parent)) // a short listing ends in ENOENT below
	for _, e := range entries {
		if fits(e.Name()) {
			deepNames.Store(id, e.Name())
			return parent, e.Name(), nil
		}
	}
	unix.Close(parent)
	return -1, "", unix.ENOENT
}

func readlink(dir int, name string) (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buf[:])
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}
