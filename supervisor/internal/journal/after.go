package journal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// Report takes in what a worker has listed, and ends the steps of the paths that it has released.
// A step that cannot be ended stays open until Close, and End gives the cause.
func (w *Writer) Report(r sandbox.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.log == nil {
		return
	}
	w.listed = max(w.listed, r.Listed)
	err := w.catchUp()
	if err == nil {
		err = w.end(r.Released)
	}
	w.failure = cmp.Or(w.failure, err)
}

// End returns what a call has done to each path that the run no longer holds, sorted by path.
// With it comes what earlier calls left open.
func (w *Writer) End(call string) (steps []Step, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.calls, call)
	w.busy.Store(len(w.calls) > 0 || len(w.open) > 0)
	err, w.failure = w.failure, nil
	return w.takeEnded(), err
}

// takeEnded returns the ended steps of the calls that are over, joined where nobody came between them.
func (w *Writer) takeEnded() (steps []Step) {
	w.ended = slices.DeleteFunc(w.ended, func(s Step) bool {
		if !w.calls[s.Call] {
			steps = append(steps, s)
		}
		return !w.calls[s.Call]
	})
	slices.SortStableFunc(steps, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
	joined := steps[:0]
	for _, s := range steps {
		if n := len(joined) - 1; n >= 0 && joined[n].Path == s.Path && joined[n].After.Same(s.Before) {
			s.Start, s.Before, joined = joined[n].Start, joined[n].Before, joined[:n]
		}
		joined = append(joined, s)
	}
	return joined
}

func (w *Writer) end(released []sandbox.Release) error {
	released = slices.DeleteFunc(w.withPacked(released), func(r sandbox.Release) bool {
		w.keeper.ignored.Notice(r.Path)
		return w.open[r.Path] == nil
	})
	slices.SortFunc(released, func(a, b sandbox.Release) int { return strings.Compare(a.Path, b.Path) })
	steps := make([]Step, len(released))
	var unread []*Step
	for i, r := range released {
		if steps[i] = *w.open[r.Path]; !w.keeper.describe(&steps[i], r) && !w.keeper.forgetRefresh(&steps[i]) {
			unread = append(unread, &steps[i])
		}
	}
	w.keeper.capturer.finish(unread)
	records := make([]record, len(steps))
	for i, r := range released {
		s := &steps[i]
		// What was read may be later than what the worker saw.
		late := s.After != s.Before && r.Known && r.Mode.IsRegular() && (s.After.Exists != r.Exists || s.After.Size != r.Size || s.After.Modified != r.Modified)
		if s.Open, s.Doubtful, s.End = false, r.Shared || late && s.After.Unstored == "", time.Now(); !s.Doubtful && r.Time.After(s.Start) {
			s.End = r.Time
		} else if !r.Time.IsZero() {
			s.Lag = s.End.Sub(r.Time)
		}
		w.keeper.git.annotate(s.Path, &s.After)
		records[i] = s.afterRecord()
	}
	if err := w.log.append(records...); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	for i, s := range steps {
		delete(w.open, s.Path)
		if !s.InGit() || s.Changed() { // Nearly every run takes one of git's locks.
			w.keys.add(s.Path)
		}
		if delete(w.keeper.left, s.Path); s.Output() {
			w.keeper.noteOutput(s, released[i].Fresh)
		}
	}
	w.ended = append(w.ended, steps...)
	return nil
}

// Close ends every step that is still open, and returns all that End has not. The run's commands must be gone.
func (w *Writer) Close() (steps []Step, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, nil
	}
	if w.closed = true; w.log != nil {
		steps, err = w.closeLog()
	}
	if list := w.list; list != nil {
		if w.list = nil; err == nil {
			err = os.Remove(list.Name())
		}
		err = errors.Join(err, list.Close())
	}
	return steps, err
}

// closeLog leaves the journal marked as unfinished after an error, for a later process to close.
func (w *Writer) closeLog() (steps []Step, err error) {
	defer w.keeper.capturer.store.close()
	defer w.stopBeat()
	w.listed = math.MaxInt64
	if err = w.catchUp(); err == nil {
		var rest []sandbox.Release
		for path := range w.open {
			rest = append(rest, sandbox.Release{Path: path})
		}
		err = w.end(rest)
	}
	if err == nil {
		w.keeper.capturer.store.trim(w.keeper.outputs)
		w.project.logs().markFinished(w.log.file.Name(), w.keys)
	}
	clear(w.calls)
	return w.takeEnded(), errors.Join(err, w.log.close())
}
