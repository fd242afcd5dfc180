package traces

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

func oldestFirst(a, b Run) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) }

// summarise marks a run whose trace is damaged as Failed.
func (r *Run) summarise() error {
	err := r.load()
	if err != nil {
		r.Status = Failed
	}
	return err
}

func (r *Run) load() error {
	file, err := open(r.Trace, 0)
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
	if info.Size() == 0 || r.loadFinished(file, info.Size()) {
		return nil
	}
	// A bad last line is met again by replay, which knows its number.
	line, _ := lastLine(file, info.Size())
	last, _ := parseLine(line)
	if err := r.replay(last); err != nil && !errors.Is(err, ErrTorn) {
		return err
	}
	if r.Status == Running {
		r.DurationMS = time.Since(r.Started).Milliseconds()
	}
	return nil
}

// loadFinished is the short way for a trace that begins and ends as it should. It decodes only what a Run holds.
func (r *Run) loadFinished(file *os.File, size int64) bool {
	type kind struct {
		V    int
		Type string
	}
	var start struct {
		kind
		Time                time.Time
		Parent, Agent, Task string
	}
	var end struct {
		kind
		RunEnd
	}
	first, _ := bufio.NewReader(io.NewSectionReader(file, 0, maxLine)).ReadBytes('\n')
	last, _ := lastLine(file, size)
	if !bytes.HasSuffix(last, []byte("\n")) || json.Unmarshal(last, &end) != nil || end.kind != (kind{version, RunEnd{}.eventType()}) ||
		json.Unmarshal(first, &start) != nil || start.kind != (kind{version, RunStart{}.eventType()}) {
		return false
	}
	r.apply(Event{Time: start.Time, Body: RunStart{Parent: start.Parent, Agent: start.Agent, Task: start.Task}})
	r.apply(Event{Body: end.RunEnd})
	return true
}

// replay adds up a trace, going straight from its start to last if that is the run's end.
func (r *Run) replay(last Event) error {
	_, ended := last.Body.(RunEnd)
	started, turns := false, 0
	for e, err := range Read(r.Trace) {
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
