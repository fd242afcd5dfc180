package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Writer keeps one run's journal, and creates it at the first record. It is safe for concurrent use.
type Writer struct {
	project             Project
	session, run, agent string
	granted             []string

	mu     sync.Mutex
	log    *logFile
	camera *camera
	open   map[string]*span
	calls  map[string]*activity
	// flagged holds the facts about unstored places that have been written.
	flagged map[record]bool
	closed  bool

	busy     atomic.Bool
	stopBeat context.CancelFunc
}

// span is an open step, with the number of calls that hold it.
type span struct {
	step    Step
	holders int
}

// activity is what one call has done so far.
type activity struct {
	paths                   map[string]bool
	addedObjects, movedHead bool
}

// Writer returns the writer of a new run. granted lists the real paths outside the workspace that it may change.
func (p Project) Writer(session, run, agent string, granted []string) *Writer {
	return &Writer{
		project: p, session: session, run: run, agent: agent, granted: granted, camera: p.camera(run),
		open: map[string]*span{}, calls: map[string]*activity{}, flagged: map[record]bool{},
	}
}

// start closes the journals of killed runs first, so that this run's changes are never taken for theirs.
func (w *Writer) start() (err error) {
	if w.closed {
		return errors.New("the run has ended")
	}
	if w.log != nil {
		return nil
	}
	w.project.closeAbandoned()
	if w.log, err = w.project.createLog(w.session, w.run, w.agent); err != nil {
		return fmt.Errorf("starting the journal: %w", err)
	}
	var ctx context.Context
	ctx, w.stopBeat = context.WithCancel(context.Background())
	go w.beat(ctx, w.log.file.Name())
	return nil
}

// Note records a fact for later readers.
func (w *Writer) Note(kind, text string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.start(); err != nil {
		return err
	}
	return w.log.append(record{Type: typeNote, Time: now(), Kind: kind, Text: name(text)})
}

// End records the state of each path that only this call had open, and returns those steps, sorted by path.
func (w *Writer) End(call string) ([]Step, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.calls[call]
	if a == nil {
		return nil, nil
	}
	delete(w.calls, call)
	var free []string
	for path := range a.paths {
		if w.open[path].holders--; w.open[path].holders == 0 {
			free = append(free, path)
		}
	}
	return w.end(free)
}

// end leaves the steps open if it cannot write, for Close to try again.
func (w *Writer) end(paths []string) ([]Step, error) {
	slices.Sort(paths)
	steps, records := make([]Step, len(paths)), make([]record, len(paths))
	for i, path := range paths {
		s := w.open[path].step
		s.After, _ = w.camera.capture(path, true) // Too late to refuse, so the state carries the error.
		// Read after the state, so that whoever else has a part in it overlaps this step.
		s.End, s.Open = time.Now(), false
		steps[i], records[i] = s, record{Type: typeAfter, Time: s.End.UnixNano(), Path: name(path)}.with(s.After)
	}
	if err := w.log.append(records...); err != nil {
		return nil, fmt.Errorf("writing the journal: %w", err)
	}
	for _, path := range paths {
		delete(w.open, path)
	}
	w.busy.Store(len(w.open) > 0)
	return steps, nil
}

// Close ends every step that is still open, as End does. The run's commands must be gone.
func (w *Writer) Close() ([]Step, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasClosed := w.closed
	if w.closed = true; w.log == nil || wasClosed {
		return nil, nil
	}
	defer w.camera.store.close()
	defer w.stopBeat()
	clear(w.calls)
	steps, err := w.end(slices.Collect(maps.Keys(w.open)))
	if err == nil {
		_ = os.Remove(w.project.marker(w.run)) // The next run would remove it too.
	}
	return steps, errors.Join(err, w.log.close())
}
