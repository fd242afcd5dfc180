package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/gitfolder"
)

// roomAtOnce is how much of the store one worker is offered at a time, since others may be moving files too.
const roomAtOnce = 64 << 20

// Before stores the old state of all that a change touches. After an error the change must not happen.
func (w *Writer) Before(c sandbox.Change) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.prepare(c.Call); err != nil {
		return err
	}
	if err := cmp.Or(w.flag(c), w.holdPacked(c)); err != nil {
		return err
	}
	if c.From == "" {
		return w.hold(c, c.Path)
	}
	return w.rename(c)
}

func (w *Writer) prepare(call string) error {
	if err := w.start(); err != nil {
		return err
	}
	w.begin(call)
	return w.catchUp()
}

// room says how many bytes the worker may move aside.
func (w *Writer) room(call string, need int64) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.prepare(call); err != nil {
		return 0, err
	}
	return min(w.capturer.store.room(need), max(need, roomAtOnce)), nil
}

// rename holds both ends of all that moves, and nothing else, since the worker releases only those.
func (w *Writer) rename(c sandbox.Change) error {
	if !w.git.Owns(c.From) && !w.git.Owns(c.Path) {
		return nil
	}
	moved, sources := []string{""}, []string{c.From}
	if c.Exchange {
		sources = append(sources, c.Path)
	}
	for _, end := range sources {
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
	var opened []sandbox.Release
	for _, rest := range moved {
		for _, path := range []string{c.From + rest, c.Path + rest} {
			if w.open[path] == nil {
				opened = append(opened, sandbox.Release{Path: path})
			}
			if err := w.hold(c, path); err != nil {
				return errors.Join(err, w.end(opened))
			}
		}
	}
	return nil
}

// hold opens a step on a path, unless the run has one open.
func (w *Writer) hold(c sandbox.Change, path string) error {
	if delete(w.packedIn, path); w.open[path] != nil || !w.stored(path) {
		return nil
	}
	step := &Step{Call: c.Call, Path: path, Start: time.Now(), Open: true}
	thorough := w.project.AllowUnstored || w.reversing != nil
	var err error
	step.Before, err = w.capturer.capture(path, func(p *place) (State, error) {
		switch {
		case w.left[path].Same(p.fileState()), w.git.is(path, gitfolder.Lock):
			return p.fileState(), nil
		case w.isOutput(path, c.Command, p), w.git.is(path, gitfolder.Index):
			return w.capturer.keepCopy(p)
		}
		s, err := w.capturer.storeCopy(p, thorough)
		s.source = true
		return s, err
	})
	w.git.annotate(path, &step.Before)
	optional := errors.Is(err, errTooLarge) || errors.Is(err, errUnreadable)
	switch {
	case err == nil, w.reversing != nil:
	case !optional:
		return fmt.Errorf("storing %q for undo: %w; `cordon trace prune` makes room", path, err)
	case !w.project.AllowUnstored:
		return fmt.Errorf("%q: %w; with --unstorable allow the user can let it change with no undo", path, err)
	}
	if err := w.log.append(step.beforeRecord()); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	w.open[path] = step
	return nil
}

// isOutput reports whether a path's old file, which lies at p, is stored as build output: git
// ignores it, and no file tool chose to change it.
func (w *Writer) isOutput(path string, command bool, p *place) bool {
	if w.reversing != nil {
		return w.reversing[path].Output() && w.reversing[path].Built
	}
	top := w.ignored.Top(path, false)
	return command && top != "" && (top != path || !isSettings(p))
}

// maxSettings bounds an ignored file that is stored like source.
const maxSettings = 256 << 10

// isSettings recognises a small text file. One that is ignored by its own name is often
// somebody's local settings, so it is stored like source, and a change to it can be merged.
func isSettings(p *place) bool {
	if p.stat.Size > maxSettings {
		return false
	}
	file, err := p.open(0)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 8<<10)
	size, _ := file.Read(start)
	return bytes.IndexByte(start[:size], 0) < 0
}
