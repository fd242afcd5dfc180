package secretscan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// maxEntries bounds a walk. Past it nothing runs, since a secret might be missed.
	maxEntries = 5_000_000
	maxWalkers = 8
)

// visitor looks at an entry, and reports whether one of that path and kind could ever matter.
type visitor func(s *scanner, path string, e entry) (matters bool)

// walk is one pass over the workspace, shared by several goroutines.
type walk struct {
	visit visitor
	// memory is nil if every folder is to be listed.
	memory  *memory
	entries atomic.Int64
	// idle holds the scanners that have no folder. Each keeps its own findings, so none needs a lock.
	idle chan *scanner
	busy sync.WaitGroup
}

// walk visits all that lies in the workspace, outside git folders, in no fixed order.
func (s *scanner) walk(visit visitor, m *memory) error {
	// With spare goroutines, a core has work while another is still to hand a folder over.
	w := &walk{visit: visit, memory: m, idle: make(chan *scanner, min(2*runtime.GOMAXPROCS(0), maxWalkers))}
	known := len(s.linked)
	for range cap(w.idle) {
		part := *s
		part.Result, part.linked, part.seen = Result{Files: map[string][]string{}}, slices.Clone(s.linked), nil
		w.idle <- &part
	}
	w.enter(s, opened{fd: unix.AT_FDCWD}, s.root, "")
	w.busy.Wait()
	close(w.idle)
	for part := range w.idle {
		s.Secrets, s.Pinned = append(s.Secrets, part.Secrets...), append(s.Pinned, part.Pinned...)
		s.PinnedConfig, s.RelativeHooks = append(s.PinnedConfig, part.PinnedConfig...), append(s.RelativeHooks, part.RelativeHooks...)
		s.linked, s.seen = append(s.linked, part.linked[known:]...), append(s.seen, part.seen...)
		s.err = cmp.Or(s.err, part.err)
		for path, found := range part.Files {
			s.mask(path, found)
		}
	}
	if w.entries.Load() > maxEntries {
		return fmt.Errorf("%s holds more than %d files, too many to search for secrets; start in a smaller folder", s.root, maxEntries)
	}
	return nil
}

// opened is a folder that the walk holds open.
type opened struct {
	fd int
	stamp
	// reliable says that the stamp would show any change.
	reliable bool
}

// enter opens the folder name of parent, and hands it to an idle scanner if there is one.
// dir is its relative path, which is empty or ends in a slash.
func (w *walk) enter(s *scanner, parent opened, name, dir string) {
	// Most folders hold no others, and one system call tells that such a one is unchanged.
	if parent.reliable {
		if f := w.memory.known[dir]; f != nil && f.device == parent.device && !f.kept.anyEntered() {
			if now, ok := stampAt(parent.fd, name); ok && w.memory.holds(f, now) {
				w.replay(s, opened{fd: -1}, f)
				return
			}
		}
	}
	fd, err := unix.Openat(parent.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		s.unlisted(dir, err)
		return
	}
	at := opened{fd: fd}
	if w.memory != nil {
		// The stamp is taken before the listing, so that a change between the two outdates it.
		at.stamp, at.reliable = stampAt(fd, "")
		at.reliable = at.reliable && (parent.reliable && at.device == parent.device || keepsCtimes(fd))
	}
	select {
	case other := <-w.idle:
		w.busy.Go(func() {
			w.list(other, at, dir)
			w.idle <- other
		})
	default:
		w.list(s, at, dir)
	}
}

// list visits a folder's entries, from memory if it can, and closes the folder.
func (w *walk) list(s *scanner, at opened, dir string) {
	if at.reliable && w.memory.holds(w.memory.known[dir], at.stamp) {
		defer unix.Close(at.fd)
		w.replay(s, at, w.memory.known[dir])
		return
	}
	f := os.NewFile(uintptr(at.fd), s.root+"/"+dir)
	defer f.Close()
	all, err := f.ReadDir(0)
	if err != nil {
		s.unlisted(dir, err)
	}
	if w.entries.Add(int64(len(all))) > maxEntries {
		return
	}
	var kept []byte
	for _, listed := range all {
		if e := entryOf(listed); w.step(s, at, dir, e) {
			kept = e.appendTo(kept)
		}
	}
	if err == nil && at.reliable && at.ctime < w.memory.horizon {
		s.seen = append(s.seen, &folder{at.stamp, dir, int64(len(all)), entries(kept)})
	}
}

// replay visits what matters in a folder that has not changed.
func (w *walk) replay(s *scanner, at opened, f *folder) {
	if w.entries.Add(f.count) > maxEntries {
		return
	}
	s.seen = append(s.seen, f)
	for e := range f.kept.all {
		w.step(s, at, f.dir, e)
	}
}

func (w *walk) step(s *scanner, at opened, dir string, e entry) (matters bool) {
	path := dir + e.name
	matters = w.visit(s, path, e)
	if e.entered() {
		w.enter(s, at, e.name, path+"/")
	}
	return matters
}

// unlisted hides a folder that could not be read, since it may hold anything.
func (s *scanner) unlisted(dir string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		s.hide(dir)
	}
}

// The kinds of entry. They are stored, so their values are fixed.
const (
	isFolder = 'd'
	isLink   = 'l'
	isOther  = 'f'
)

// entry is one name in a folder.
type entry struct {
	kind byte
	name string
}

func entryOf(e fs.DirEntry) entry {
	switch e.Type() {
	case fs.ModeDir:
		return entry{isFolder, e.Name()}
	case fs.ModeSymlink:
		return entry{isLink, e.Name()}
	}
	return entry{isOther, e.Name()}
}

// entered reports whether a walk goes into it.
func (e entry) entered() bool { return e.kind == isFolder && e.name != ".git" }

// entries is a list in its stored form: for each a kind, a name and a slash.
type entries string

func (e entry) appendTo(list []byte) []byte {
	return append(append(append(list, e.kind), e.name...), '/')
}

func (list entries) all(yield func(entry) bool) {
	for item := range strings.SplitSeq(string(list), "/") {
		if item != "" && !yield(entry{item[0], item[1:]}) {
			return
		}
	}
}

func (list entries) anyEntered() bool {
	for e := range list.all {
		if e.entered() {
			return true
		}
	}
	return false
}
