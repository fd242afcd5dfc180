package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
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
	// creations is nil unless the run's worker lists them, and taken is how much of it has become steps.
	creations *os.File
	taken     int64

	// busy is set while a call may be changing files.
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
