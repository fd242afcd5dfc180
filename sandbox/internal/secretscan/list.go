package secretscan

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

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
