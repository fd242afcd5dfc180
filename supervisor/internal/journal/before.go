package journal

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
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

// flag records that a change reaches a place that is not stored, so that an undo can say what it leaves.
func (w *Writer) flag(c sandbox.Change) error {
	i := slices.IndexFunc(w.granted, func(grant string) bool { return policy.Within(c.Path, grant) || policy.Within(c.From, grant) })
	if i < 0 || w.flagged[w.granted[i]] {
		return nil
	}
	err := w.log.append(record{Type: typeOutside, Time: now(), Path: name(w.granted[i])})
	w.flagged[w.granted[i]] = err == nil
	return err
}

// room says how many bytes the worker may move aside.
func (w *Writer) room(call string, need int64) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.prepare(call); err != nil {
		return 0, err
	}
	return min(w.keeper.capturer.store.room(need), max(need, roomAtOnce)), nil
}

// rename holds both ends of all that moves, and nothing else, since the worker releases only those.
func (w *Writer) rename(c sandbox.Change) error {
	if !w.keeper.git.Owns(c.From) && !w.keeper.git.Owns(c.Path) {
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
	if delete(w.packedIn, path); w.open[path] != nil || !w.keeper.stored(path) {
		return nil
	}
	step := &Step{Call: c.Call, Path: path, Start: time.Now(), Open: true}
	var err error
	step.Before, err = w.keeper.oldState(path, c.Command)
	optional := errors.Is(err, errTooLarge) || errors.Is(err, errUnreadable)
	switch {
	case err == nil, w.keeper.reversing != nil:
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
