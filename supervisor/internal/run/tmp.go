package run

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cordon/cordon/supervisor/internal/flock"
)

// tmpLifetime is how long a conversation's /tmp outlasts its latest task.
const tmpLifetime = 7 * 24 * time.Hour

// holdTmp returns the folder that serves the conversation as /tmp, and removes those that have expired.
// The folder is "" while another process has it, since two runs must not share one.
func (s *Session) holdTmp() (dir string, release func()) {
	all := filepath.Join(s.Project.cacheDir(), "tmp")
	entries, _ := os.ReadDir(all) // there are none before the first task
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != s.ID && time.Since(info.ModTime()) > tmpLifetime {
			removeTmp(filepath.Join(all, entry.Name()))
		}
	}
	// Commands see only the inner folder, so none can meet the lock or set the time.
	outer := filepath.Join(all, s.ID)
	dir = filepath.Join(outer, "tmp")
	_ = os.MkdirAll(outer, 0o700) // The lock fails too.
	unlock, err := flock.Folder(outer, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return "", func() {}
	}
	return dir, func() {
		if _ = os.Remove(dir); os.Remove(outer) != nil { // It holds something.
			_ = os.Chtimes(outer, time.Time{}, time.Now())
		}
		unlock()
	}
}

// removeTmp leaves what it cannot remove to the next task.
func removeTmp(dir string) {
	unlock, err := flock.Folder(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return
	}
	defer unlock()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
