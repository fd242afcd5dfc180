package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/supervisor/internal/ignored"
)

// Writer keeps one run's journal, and creates it at the first record. It is safe for concurrent use.
type Writer struct {
	project             Project
	session, run, agent string
	granted             []string

	mu     sync.Mutex
	log    *logFile
	keeper *keeper
	open   map[string]*Step
	calls  map[string]bool
	// packedIn maps each ref that is held only because its packed-refs is to that file.
	packedIn map[string]string
	// ended holds the steps that End has not returned yet, and failure why some could not be ended.
	ended   []Step
	failure error
	keys    pathKeys
	// flagged holds the granted places that the journal names already.
	flagged map[string]bool
	closed  bool
	// list is nil unless the run's worker has one. It has reported it up to listed, and up to taken it has become steps.
	list          *os.File
	listed, taken int64
	// busy is set while a call may be changing files.
	busy     atomic.Bool
	stopBeat context.CancelFunc
}

// Writer returns the writer of a new run. granted lists the real paths outside the workspace that it may change.
func (p Project) Writer(session, run, agent string, granted []string) *Writer {
	return &Writer{
		project: p, session: session, run: run, agent: agent, granted: granted,
		keeper: &keeper{
			capturer: p.capturer(run), ignored: ignored.New(p.Root, p.Excludes), git: p.Git(),
			allowUnstored: p.AllowUnstored, began: time.Now(), left: map[string]State{},
		},
		open: map[string]*Step{}, calls: map[string]bool{}, packedIn: map[string]string{}, keys: pathKeys{}, flagged: map[string]bool{},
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
	if w.log, err = w.project.logs().createLog(w.session, w.run, w.agent); err != nil {
		return fmt.Errorf("starting the journal: %w", err)
	}
	if w.keeper.reversing == nil {
		w.project.fillReserve()
	}
	var ctx context.Context
	ctx, w.stopBeat = context.WithCancel(context.Background())
	go w.sendHeartbeats(ctx, w.log.file.Name())
	return nil
}

func (w *Writer) begin(call string) {
	if !w.calls[call] {
		w.calls[call] = true
		w.busy.Store(true)
	}
}

// Note records a fact for later readers. Project.Related finds the journal by its text.
func (w *Writer) Note(kind, text string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.start(); err != nil {
		return err
	}
	w.keys.add(text)
	return w.log.append(record{Type: typeNote, Time: now(), Kind: kind, Text: name(text)})
}

// Reverse makes this the journal of an undo or a redo, which changes paths of these kinds. People need one
// most when there is no room, so neither the cap nor a full disk refuses its changes. With discard, it adds
// nothing to the store, and what it removes is gone unless the store has it already.
func (w *Writer) Reverse(kinds map[string]Kind, discard bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keeper.reversing, w.keeper.capturer.store.limit, w.keeper.capturer.store.closed = kinds, math.MaxInt64, discard
}
