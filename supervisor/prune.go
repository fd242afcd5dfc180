package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/cordon/cordon/supervisor/internal/flock"
	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/internal/journal"
	"github.com/cordon/cordon/supervisor/internal/run"
	"github.com/cordon/cordon/traces"
)

// PruneOptions chooses sessions to remove. Each field that is set narrows the choice; with neither, nothing goes.
type PruneOptions struct {
	// Before chooses the sessions whose last event is earlier.
	Before time.Time
	// Session is a whole id.
	Session string
	DryRun  bool
}

// PruneReport says what was removed or, in a dry run, which sessions would be.
type PruneReport struct {
	Sessions []traces.Pruned `json:"sessions"`
	// StoreBytes is the size of the copies, kept for undo, that nothing needs any more.
	StoreBytes int64    `json:"store_bytes"`
	Notes      []string `json:"notes,omitempty"`
}

// Prune removes sessions with their traces, histories and journals. Each is entered in the ledger
// before it goes. One that is in use stays.
func (p Project) Prune(opts PruneOptions) (PruneReport, error) {
	report := PruneReport{Sessions: []traces.Pruned{}}
	if opts.Before.IsZero() && opts.Session == "" {
		return report, run.Usagef("nothing is pruned without an age, a date or a session")
	}
	// No run starts meanwhile, so none can come to need a copy that is about to go.
	unlock, err := flock.Folder(p.SessionsDir(), syscall.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) {
		return report, nil
	} else if err != nil {
		return report, err
	}
	defer unlock()
	runs, _ := traces.Catalog{Dir: p.SessionsDir()}.List() // A damaged trace is listed too, with its file's time.
	for _, session := range bySession(runs) {
		if !opts.chooses(session) {
			continue
		}
		entry, err := p.pruneSession(session, opts.DryRun)
		if errors.Is(err, history.ErrBusy) {
			report.Notes = append(report.Notes, "session "+entry.Session+" is in use, and stays")
			continue
		} else if err != nil {
			return report, fmt.Errorf("pruning session %s: %w", entry.Session, err)
		}
		report.Sessions = append(report.Sessions, entry)
	}
	switch {
	case opts.DryRun:
	case slices.ContainsFunc(runs, isRunning):
		report.Notes = append(report.Notes, "a run is under way, so the copies kept for undo stay until the next prune")
	default:
		report.StoreBytes, err = journal.Project{Root: p.Root, Dir: p.Dir}.Sweep()
	}
	return report, err
}

func isRunning(run traces.Run) bool { return run.Status == traces.Running }

func bySession(runs []traces.Run) (sessions [][]traces.Run) {
	index := map[string]int{}
	for _, run := range runs {
		if _, seen := index[run.Session]; !seen {
			index[run.Session], sessions = len(sessions), append(sessions, nil)
		}
		sessions[index[run.Session]] = append(sessions[index[run.Session]], run)
	}
	return sessions
}

func (o PruneOptions) chooses(session []traces.Run) bool {
	recent := func(run traces.Run) bool { return !o.Before.IsZero() && !run.Ended().Before(o.Before) }
	return (o.Session == "" || o.Session == session[0].Session) && !slices.ContainsFunc(session, recent)
}

// pruneSession lists only the traces that are there, so one that was deleted by hand stays missing.
func (p Project) pruneSession(runs []traces.Run, dry bool) (traces.Pruned, error) {
	entry := traces.Pruned{Session: runs[0].Session, By: "uid " + strconv.Itoa(os.Getuid())}
	if account, err := user.Current(); err == nil {
		entry.By = account.Username
	}
	for _, run := range runs {
		entry.Traces = append(entry.Traces, run.ID)
	}
	if slices.ContainsFunc(runs, isRunning) {
		return entry, history.ErrBusy
	}
	dir := filepath.Join(p.SessionsDir(), entry.Session)
	unlock, err := history.Lock(dir)
	if err != nil {
		return entry, err
	}
	defer unlock()
	if dry {
		return entry, nil
	}
	key, err := p.sealKey()
	if err == nil {
		err = traces.AppendLedger(p.SessionsDir(), key, entry)
	}
	if err != nil {
		return entry, err
	}
	defer p.Traces().Forget()
	return entry, os.RemoveAll(dir)
}
