package journal

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxHashed is the size above which a file that was moved aside is not read. It could not be merged or shown anyway.
const maxHashed = 64 << 20

// keptDir holds the files that belong to one step each: those that were moved aside, and copies of ignored
// ones. Unlike the rest of the store, they can be moved back or discarded without a look at other journals.
func (c Copies) keptDir() string { return filepath.Join(c.dir, "store", "kept-v1") }

func (c Copies) keptPath(name string) string { return filepath.Join(c.keptDir(), filepath.Base(name)) }

// keptState describes a kept file, which has the mode and time of the one that it was.
func (c Copies) keptState(name string) (State, *place) {
	found := &place{dir: unix.AT_FDCWD, name: c.keptPath(name)}
	if found.look() != nil || found.stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return State{}, found
	}
	s := found.fileState()
	s.kept, s.moved = name, taken(&found.stat)
	return s, found
}

// Hash returns the hash of a file's contents, or "" if it was not recorded and there is no copy to read.
func (c Copies) Hash(s State) string {
	if s.SHA256 != "" || s.kept == "" {
		return s.SHA256
	}
	return c.hashKept(filepath.Base(s.kept))
}

// hashKept returns "" for a file that cannot be read.
func (c Copies) hashKept(name string) string {
	file, err := os.Open(c.keptPath(name))
	if err != nil {
		return ""
	}
	defer file.Close()
	hash, _, err := digest(file)
	if err != nil {
		return ""
	}
	return hash
}

// keep copies a file to the kept ones.
func (s *store) keep(file *os.File, stat *unix.Stat_t) (name, hash string, err error) {
	if err := os.MkdirAll(s.copies.keptDir(), 0o700); err != nil {
		return "", "", err
	}
	name = rand.Text()
	err = s.addUnderCap(taken(stat), func(to *os.File) (path string, err error) {
		hash, err = copyLarge(to, file, stat)
		return s.copies.keptPath(name), err
	})
	if err != nil {
		return "", "", err
	}
	return name, hash, nil
}

// keepByHash moves a kept copy that will never be discarded to where equal contents are stored once.
// Builds pass unchanged files on under new names, again and again.
func (s *store) keepByHash(copied State) {
	switch {
	case copied.SHA256 == "":
	case s.holds(copied.SHA256, copied.Size):
		s.drop(copied.kept)
	default:
		_ = os.Rename(s.copies.keptPath(copied.kept), s.copies.object(copied.SHA256)) // It is as safe where it is.
	}
}

// drop removes kept files, and returns the room that they took.
func (s *store) drop(names ...string) (freed int64) {
	for _, name := range names {
		var stat unix.Stat_t
		if path := s.copies.keptPath(name); unix.Lstat(path, &stat) == nil && unix.Unlink(path) == nil {
			freed += taken(&stat)
		}
	}
	if freed > 0 {
		_ = s.count(-freed) // A count that is too high is made afresh before it refuses anything.
	}
	return freed
}

// taken is what a file counts against the cap. Its holes do not.
func taken(stat *unix.Stat_t) int64 {
	if sparse(stat) {
		return stat.Blocks * 512
	}
	return stat.Size
}

// sparse allows for small files that lie in their inode.
func sparse(stat *unix.Stat_t) bool { return stat.Size > smallFile && stat.Blocks*512 < stat.Size }
