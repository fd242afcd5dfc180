package ignored

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon/cordon/supervisor/internal/gitindex"
)

const (
	maxText  = 4 << 20
	maxIndex = 1 << 30
)

// gitFolders returns the folder with a working tree's index, and the one that its worktrees share.
func gitFolders(dir string) (own, common string, found bool) {
	own = filepath.Join(dir, ".git")
	if _, err := os.Lstat(own); err != nil {
		return "", "", false
	}
	if target, ok := strings.CutPrefix(readText(own), "gitdir:"); ok {
		own = resolve(dir, target)
	}
	return own, resolve(own, readText(filepath.Join(own, "commondir"))), true
}

func resolve(dir, pointer string) string {
	if pointer = strings.TrimSpace(pointer); filepath.IsAbs(pointer) {
		return pointer
	}
	return filepath.Join(dir, pointer)
}

// index is the list of a repository's tracked paths, read when it is first needed.
type index struct {
	file    string
	checked bool
	// version is that of the file from which entries came. unreadable means that it gave none.
	version    fs.FileInfo
	entries    []gitindex.Entry
	unreadable bool
}

func (t *Tree) indexIn(gitDir string) *index {
	if t.indexes[gitDir] == nil {
		t.indexes[gitDir] = &index{file: filepath.Join(gitDir, "index")}
	}
	return t.indexes[gitDir]
}

func (i *index) mayHave(name string) bool {
	if !i.checked {
		i.checked = true
		i.refresh()
	}
	at, found := slices.BinarySearchFunc(i.entries, name, func(e gitindex.Entry, name string) int { return strings.Compare(e.Path, name) })
	// A sparse index has one entry, with a slash, for all that a folder holds.
	within := at > 0 && strings.HasSuffix(i.entries[at-1].Path, "/") && strings.HasPrefix(name, i.entries[at-1].Path)
	return found || within || i.unreadable
}

func (i *index) refresh() {
	info, err := os.Lstat(i.file)
	if err != nil {
		i.version, i.entries, i.unreadable = nil, nil, !errors.Is(err, fs.ErrNotExist)
		return
	}
	if old := i.version; old == nil || !os.SameFile(old, info) || old.Size() != info.Size() || !old.ModTime().Equal(info.ModTime()) {
		i.entries, err = gitindex.Parse(readFile(i.file, maxIndex))
		i.version, i.unreadable = info, err != nil
	}
}

func readText(path string) string { return string(readFile(path, maxText)) }

// readFile returns nothing for a link, a special file or one that is too large.
func readFile(path string, most int64) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	return data
}
