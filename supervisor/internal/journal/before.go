package journal

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// Before stores the old state of all that a change touches. After an error the change must not happen.
func (w *Writer) Before(c sandbox.Change) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.start(); err != nil {
		return err
	}
	w.begin(c.Call)
	if err := cmp.Or(w.catchUp(), w.flag(c)); err != nil {
		return err
	}
	if c.From == "" {
		return w.hold(c.Call, c.Path)
	}
	return w.rename(c)
}

func (w *Writer) begin(call string) {
	if w.calls[call] == nil {
		w.calls[call] = &activity{paths: map[string]bool{}}
		w.busy.Store(true)
	}
}

// rename holds both ends of all that lies under either name, since the two may be exchanged.
func (w *Writer) rename(c sandbox.Change) error {
	if !stored(c.From) && !stored(c.Path) {
		return nil
	}
	moved := []string{""}
	for _, end := range []string{c.From, c.Path} {
		root := w.project.Root
		if filepath.IsAbs(end) {
			root, end = filepath.Dir(end), filepath.Base(end)
		}
		names, err := below(root, end)
		if err != nil {
			return fmt.Errorf("listing %q: %w", end, err)
		}
		moved = append(moved, names...)
	}
	for _, rest := range moved {
		from, to := c.From+rest, c.Path+rest
		if err := cmp.Or(w.hold(c.Call, from), w.hold(c.Call, to)); err != nil {
			return err
		}
		// A background command that has the file open goes on writing to it under its new name.
		for call, a := range w.calls {
			if a.paths[from] && stored(to) {
				w.join(call, to)
			}
		}
	}
	return nil
}

// hold opens a step on a path, unless the run has one open.
func (w *Writer) hold(call, path string) error {
	if !stored(path) {
		return nil
	}
	if w.open[path] == nil {
		started := time.Now()
		before, err := w.camera.capture(path, w.project.AllowUnstored)
		optional := errors.Is(err, errTooLarge) || errors.Is(err, errUnreadable)
		switch {
		case optional && !w.project.AllowUnstored:
			return fmt.Errorf("%q: %w; with --unstorable allow the user can let it change with no undo", path, err)
		case err != nil && !optional:
			return fmt.Errorf("storing %q for undo: %w", path, err)
		}
		if err := w.log.append(record{Type: typeBefore, Time: started.UnixNano(), Call: call, Path: name(path)}.with(before)); err != nil {
			return fmt.Errorf("writing the journal: %w", err)
		}
		w.open[path] = &span{step: Step{Call: call, Path: path, Start: started, Before: before, Open: true}}
	}
	w.join(call, path)
	return nil
}

func (w *Writer) join(call, path string) {
	if a := w.calls[call]; !a.paths[path] {
		a.paths[path] = true
		w.open[path].holders++
	}
}

// stored reports whether a path lies in the workspace and in no git folder.
func stored(path string) bool { return !filepath.IsAbs(path) && !inGit(path) }

func inGit(path string) bool { return strings.Contains("/"+path+"/", "/.git/") }
