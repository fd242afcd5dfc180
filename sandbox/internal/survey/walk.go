package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// maxEntries bounds a walk. Past it nothing runs, since a secret might be missed.
	maxEntries = 5_000_000
	maxWalkers = 8
)

// walk is one pass over the workspace, shared by several goroutines.
type walk struct {
	visit   func(s *surveyor, path string, e fs.DirEntry)
	entries atomic.Int64
	// idle holds the surveyors that have no folder. Each keeps its own findings, so none needs a lock.
	idle chan *surveyor
	busy sync.WaitGroup
}

// walk visits all that lies in the workspace, outside git folders, in no fixed order.
func (s *surveyor) walk(visit func(*surveyor, string, fs.DirEntry)) error {
	// With spare goroutines, a core has work while another is still to hand a folder over.
	w := &walk{visit: visit, idle: make(chan *surveyor, min(2*runtime.GOMAXPROCS(0), maxWalkers))}
	known := len(s.linked)
	for range cap(w.idle) {
		part := *s
		part.Result, part.linked = Result{Files: map[string][]string{}}, slices.Clone(s.linked)
		w.idle <- &part
	}
	w.enter(s, unix.AT_FDCWD, s.root, "")
	w.busy.Wait()
	close(w.idle)
	for part := range w.idle {
		s.Secrets, s.Pinned = append(s.Secrets, part.Secrets...), append(s.Pinned, part.Pinned...)
		s.linked = append(s.linked, part.linked[known:]...)
		for path, found := range part.Files {
			s.mask(path, found)
		}
	}
	if w.entries.Load() > maxEntries {
		return fmt.Errorf("%s holds more than %d files, too many to search for secrets; start in a smaller folder", s.root, maxEntries)
	}
	return nil
}

// enter opens the folder name of parent, and hands it to an idle surveyor if there is one.
// dir is its relative path, which is empty or ends in a slash.
func (w *walk) enter(s *surveyor, parent int, name, dir string) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		s.unlisted(dir, err)
		return
	}
	select {
	case other := <-w.idle:
		w.busy.Go(func() {
			w.list(other, fd, dir)
			w.idle <- other
		})
	default:
		w.list(s, fd, dir)
	}
}

func (w *walk) list(s *surveyor, fd int, dir string) {
	f := os.NewFile(uintptr(fd), s.root+"/"+dir)
	defer f.Close()
	entries, err := f.ReadDir(0)
	if err != nil {
		s.unlisted(dir, err)
	}
	if w.entries.Add(int64(len(entries))) > maxEntries {
		return
	}
	for _, e := range entries {
		path := dir + e.Name()
		w.visit(s, path, e)
		if e.IsDir() && e.Name() != ".git" {
			w.enter(s, fd, e.Name(), path+"/")
		}
	}
}

// unlisted hides a folder that could not be read, since it may hold anything.
func (s *surveyor) unlisted(dir string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		s.hide(dir)
	}
}
