package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/gitfolder"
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
		w.ignored.Notice(r.Path)
		return w.open[r.Path] == nil
	})
	slices.SortFunc(released, func(a, b sandbox.Release) int { return strings.Compare(a.Path, b.Path) })
	steps := make([]Step, len(released))
	var unread []*Step
	for i, r := range released {
		if steps[i] = *w.open[r.Path]; !w.describe(&steps[i], r) && !w.forgetRefresh(&steps[i]) {
			unread = append(unread, &steps[i])
		}
	}
	w.capturer.finish(unread)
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
		w.git.annotate(s.Path, &s.After)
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
		if delete(w.left, s.Path); s.Output() {
			w.noteOutput(s, released[i].Fresh)
		}
	}
	w.ended = append(w.ended, steps...)
	return nil
}

// describe gives a step its kind, and reports whether the release also tells all of its new state.
func (w *Writer) describe(s *Step, r sandbox.Release) bool {
	file := r.Known && r.Exists && r.Mode.IsRegular()
	// An old state that was stored like source makes sense only beside a new one.
	settings := s.Before.source
	if w.reversing != nil {
		s.Kind = w.reversing[s.Path]
		settings = !s.Built
	} else {
		s.Ignored, s.Command = w.ignored.Top(s.Path, r.Mode.IsDir() || !r.Exists && s.Before.Mode.IsDir()) != "", r.Command
		s.Built = s.Output() && !settings || r.Built && (s.Before.Mode&0o100 != 0 || !w.ignored.MayBeTracked(s.Path))
	}
	switch {
	case !r.Known, r.Mode&fs.ModeIrregular != 0, file && (!s.Output() || settings) && !w.git.is(s.Path, gitfolder.Lock, gitfolder.Object):
		return false
	case r.Exists:
		s.After.Exists, s.After.Mode, s.After.Size, s.After.Modified = true, r.Mode, r.Size, r.Modified
	}
	// A file that is written through a mapping may keep its size and its time.
	if file && s.Before.SHA256 != "" && s.After.sameStamp(s.Before) {
		s.After, _ = w.capturer.capture(s.Path, w.capturer.hashOnly) // The state carries the error.
	}
	return true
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
	defer w.capturer.store.close()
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
		w.capturer.store.trim(w.outputs)
		w.project.markFinished(w.log.file.Name(), w.keys)
	}
	clear(w.calls)
	return w.takeEnded(), errors.Join(err, w.log.close())
}
