package revert

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cordon/cordon/supervisor/internal/journal"
)

const keptBits = fs.ModeType | fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// tree reads the workspace as it is now.
type tree struct {
	root    *os.Root
	folders map[string]bool
}

// isFolder is false for a folder behind a link, which is not the one that the journal means.
func (t tree) isFolder(path string) (bool, error) {
	if is, known := t.folders[path]; known || path == "." {
		return is || path == ".", nil
	}
	info, err := t.lstat(path)
	if err == nil {
		t.folders[path] = info != nil && info.IsDir()
	}
	return t.folders[path], err
}

// lstat returns nil where there is nothing.
func (t tree) lstat(path string) (fs.FileInfo, error) {
	if reachable, err := t.isFolder(filepath.Dir(path)); !reachable {
		return nil, err
	}
	info, err := t.root.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// open does not wait on a FIFO that was swapped in.
func (t tree) open(path string) (*os.File, error) {
	return t.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// observe returns a path's state, with a file's hash if hashed is set.
// What the user may not read is taken to be as expected:
// the sandbox can read it, and changes nothing that is otherwise.
func (t tree) observe(path string, expected journal.State, hashed bool) (version, error) {
	now, err := t.state(path, hashed)
	if errors.Is(err, fs.ErrPermission) {
		return version{State: expected}, nil
	}
	return version{State: now, inWorkspace: path}, err
}

func (t tree) state(path string, hashed bool) (s journal.State, err error) {
	info, err := t.lstat(path)
	if info == nil {
		return s, err
	}
	s.Exists, s.Mode = true, info.Mode()&keptBits
	switch s.Mode.Type() {
	case fs.ModeSymlink:
		s.Mode = fs.ModeSymlink
		s.Target, err = t.root.Readlink(path)
	case 0:
		if s.Size, s.Modified = info.Size(), info.ModTime().UnixNano(); hashed {
			s.SHA256, err = t.hash(path, s.Size)
		}
	}
	return s, err
}

func (t tree) hash(path string, size int64) (string, error) {
	file, err := t.open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, io.LimitReader(file, size))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// holdsOnly stops at the first entry that stays, so a huge folder of somebody else's costs nothing.
func (t tree) holdsOnly(folder string, going map[string]bool) (bool, error) {
	dir, err := t.open(folder)
	if errors.Is(err, fs.ErrPermission) {
		return true, nil // the sandbox will find out
	}
	if err != nil {
		return false, err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(1)
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil || !going[filepath.Join(folder, names[0])] {
			return false, err
		}
	}
}
