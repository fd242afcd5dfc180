package traces

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Run summarises one trace. A run whose process died before its end is Stopped.
type Run struct {
	ID           string    `json:"id"`
	Session      string    `json:"session"`
	Parent       string    `json:"parent"`
	Agent        string    `json:"agent"`
	Task         string    `json:"task"`
	Status       Status    `json:"status"`
	Started      time.Time `json:"started"`
	DurationMS   int64     `json:"duration_ms"`
	InputTokens  int64     `json:"input_tokens"`
	OutputTokens int64     `json:"output_tokens"`
	CostUSD      *float64  `json:"cost_usd"` // nil where the price is unknown
	Trace        string    `json:"trace"`
}

// List returns the runs traced at dir/SESSION/RUN.jsonl, oldest first. Of a
// finished trace it reads the first line and the last. A damaged trace hides no
// other: it is listed as Failed, and named among the problems.
func List(dir string) (runs []Run, problems []error) {
	paths, problems := tracePaths(dir)
	for _, path := range paths {
		run := Run{
			ID:      strings.TrimSuffix(filepath.Base(path), ".jsonl"),
			Session: filepath.Base(filepath.Dir(path)),
			Trace:   path,
		}
		if err := run.load(); err != nil {
			run.Status = Failed
			problems = append(problems, err)
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
	return runs, problems
}

func tracePaths(dir string) (paths []string, problems []error) {
	entries := func(dir string) []fs.DirEntry {
		found, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
		return found
	}
	for _, session := range entries(dir) {
		if !session.IsDir() {
			continue
		}
		for _, file := range entries(filepath.Join(dir, session.Name())) {
			if file.Type().IsRegular() && filepath.Ext(file.Name()) == ".jsonl" {
				paths = append(paths, filepath.Join(dir, session.Name(), file.Name()))
			}
		}
	}
	return paths, problems
}

func (r *Run) load() error {
	file, err := os.Open(r.Trace)
	if err != nil {
		return err
	}
	defer file.Close()
	// The lock is tested first: once it is gone, the file has all it will ever have.
	alive, err := hasWriter(file)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r.Status, r.Started = Stopped, info.ModTime().UTC()
	if alive {
		r.Status = Running
	}
	if info.Size() == 0 {
		return nil
	}
	// A bad last line is met again by replay, which knows its number.
	last, _ := lastEvent(file, info.Size())
	if err := r.replay(file, last); err != nil && !errors.Is(err, ErrTorn) {
		return err
	}
	if r.Status == Running {
		r.DurationMS = time.Since(r.Started).Milliseconds()
	}
	return nil
}

// replay adds up a trace, going straight from its start to last if that is the run's end.
func (r *Run) replay(file *os.File, last Event) error {
	_, ended := last.Body.(RunEnd)
	started, turns := false, 0
	for e, err := range scan(file, r.Trace) {
		if err != nil {
			return err
		}
		if _, isStart := e.Body.(RunStart); !started && !isStart {
			return fmt.Errorf("%s:1: the trace does not begin with run_start", r.Trace)
		}
		started = true
		r.apply(e)
		if ended {
			r.apply(last)
			return nil
		}
		if turn, ok := e.Body.(ModelTurn); ok {
			r.addTurn(turn, turns == 0)
			turns++
		}
	}
	return nil
}

func (r *Run) apply(e Event) {
	switch b := e.Body.(type) {
	case RunStart:
		r.Parent, r.Agent, r.Task, r.Started = b.Parent, b.Agent, b.Task, e.Time
	case RunEnd:
		r.Status, r.DurationMS = b.Status, b.DurationMS
		r.InputTokens, r.OutputTokens, r.CostUSD = b.InputTokens, b.OutputTokens, b.CostUSD
	default:
		r.DurationMS = e.Time.Sub(r.Started).Milliseconds()
	}
}

func (r *Run) addTurn(turn ModelTurn, first bool) {
	r.InputTokens += turn.InputTokens
	r.OutputTokens += turn.OutputTokens
	switch {
	case first || turn.CostUSD == nil: // one unknown price makes the total unknown
		r.CostUSD = turn.CostUSD
	case r.CostUSD != nil:
		*r.CostUSD += *turn.CostUSD
	}
}
