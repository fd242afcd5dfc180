package layer

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Commands shape what is in a layer, and the supervisor is not confined. So every step
// here starts at an open folder and follows no link. A descriptor of -1 is a missing folder.

func openat(dir int, name string, flags int) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: uint64(flags | unix.O_DIRECTORY | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// openUsers opens a folder of the user's, and changes nothing.
func openUsers(dir int, name string) int {
	fd, err := openat(dir, name, unix.O_PATH)
	if err != nil {
		return -1
	}
	return fd
}

// openFolder opens a folder of a layer, and takes back the rights that a command has taken from it.
func openFolder(dir int, name string) int {
	fd, err := openat(dir, name, unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		return openShut(dir, name)
	} else if err != nil {
		return -1
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Mode&0o700 != 0o700 {
		_ = unix.Fchmod(fd, st.Mode&0o777|0o700) // The next step fails without it.
	}
	return fd
}

func openShut(dir int, name string) int {
	if parent, last, deeper := cutLast(name); deeper {
		if dir = openFolder(dir, parent); dir < 0 {
			return -1
		}
		defer unix.Close(dir)
		name = last
	}
	held, err := openat(dir, name, unix.O_PATH)
	if err != nil {
		return -1
	}
	defer unix.Close(held)
	_ = unix.Chmod(fdPath(held), 0o700) // The open fails without it.
	fd, err := openat(held, ".", unix.O_RDONLY)
	if err != nil {
		return -1
	}
	return fd
}

// cutLast splits a relative path. An absolute one lies above all layers, and is not split.
func cutLast(name string) (parent, last string, found bool) {
	i := strings.LastIndexByte(name, '/')
	if i < 0 || name[0] == '/' {
		return "", name, false
	}
	return name[:i], name[i+1:], true
}

// makeFolder opens a folder of a layer, and makes it in place of anything else on the way.
func makeFolder(dir int, name string) int {
	if fd := openFolder(dir, name); fd >= 0 {
		return fd
	}
	if parent, last, deeper := cutLast(name); deeper {
		if dir = makeFolder(dir, parent); dir < 0 {
			return -1
		}
		defer unix.Close(dir)
		name = last
	}
	// The open tells whether these worked.
	if unix.Mkdirat(dir, name, 0o700) != nil {
		_, _ = unix.Unlinkat(dir, name, 0), unix.Mkdirat(dir, name, 0o700)
	}
	return openFolder(dir, name)
}

func closeFolder(fd int) {
	if fd >= 0 {
		unix.Close(fd)
	}
}

// list returns the entries of an open folder, of which only the names and types may be used.
func list(dir int) []fs.DirEntry {
	fd, err := openat(dir, ".", unix.O_RDONLY)
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), fdPath(fd))
	defer f.Close()
	entries, _ := f.ReadDir(0) // What is missed stays where it is.
	return entries
}

// removeAll removes a tree of any depth, with two folders open at a time.
func removeAll(parent int, name string) error {
	if err := unix.Unlinkat(parent, name, 0); errors.Is(err, unix.ENOENT) {
		return nil
	} else if !errors.Is(err, unix.EISDIR) {
		return err
	}
	// level is a folder on the way down. The last of the folders that are left in it is the one that was entered.
	type level struct {
		inode uint64
		left  []string
	}
	dir := openFolder(parent, name)
	defer func() { closeFolder(dir) }()
	step := func(name string) {
		next := openFolder(dir, name)
		unix.Close(dir)
		dir = next
	}
	for levels := []level{{inodeOf(dir), removeFlat(dir)}}; dir >= 0; {
		if left := levels[len(levels)-1].left; len(left) > 0 {
			step(left[len(left)-1])
			levels = append(levels, level{inodeOf(dir), removeFlat(dir)})
			continue
		}
		if levels = levels[:len(levels)-1]; len(levels) == 0 {
			return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
		}
		above := &levels[len(levels)-1]
		// Had the folder been moved meanwhile, the way up could lead out of the tree.
		if step(".."); inodeOf(dir) != above.inode {
			break
		}
		if err := unix.Unlinkat(dir, above.left[len(above.left)-1], unix.AT_REMOVEDIR); err != nil {
			return err
		}
		above.left = above.left[:len(above.left)-1]
	}
	return unix.ENOTEMPTY
}

func inodeOf(fd int) uint64 {
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st) // No folder has the number zero.
	return st.Ino
}

// removeFlat removes a folder's files and empty folders, and returns the other folders.
func removeFlat(dir int) (left []string) {
	for _, e := range list(dir) {
		if !e.IsDir() {
			_ = unix.Unlinkat(dir, e.Name(), 0) // The folder's own removal reports it.
		} else if unix.Unlinkat(dir, e.Name(), unix.AT_REMOVEDIR) != nil {
			left = append(left, e.Name())
		}
	}
	return left
}
