// Package undo works out how to take back one run's changes and leave everybody else's.
//
// It only reads. A plan names, for each path, the state that it must still have and the one that it
// gets, and the sandbox carries that out. Where the journals cannot tell whose a change is, the plan
// holds a conflict.
package undo

import (
	"maps"
	"slices"

	"github.com/cordon/cordon/supervisor/internal/journal"
)

// Verb is Undo or Redo.
type Verb string

// The two directions.
const (
	Undo Verb = "undo"
	Redo Verb = "redo"
)

// step is a journal's step with its owner.
type step struct {
	journal.Step
	run string
	// verb and target are set if the owner undid or redid a run. That is how a plan learns, path
	// by path, what has been taken back, so a killed undo needs no record beyond its journal.
	verb   Verb
	target string
}

// stepOf expects an undo or a redo to have begun its journal with a note of its verb and its target.
func stepOf(j journal.Journal, s journal.Step) step {
	if len(j.Notes) > 0 {
		if verb := Verb(j.Notes[0].Kind); verb == Undo || verb == Redo {
			return step{s, j.Run, verb, j.Notes[0].Text}
		}
	}
	return step{Step: s, run: j.Run}
}

// histories returns every run's steps, oldest first, on each path that run opened.
func histories(run journal.Journal, all []journal.Journal) (paths []string, steps map[string][]step) {
	steps = map[string][]step{}
	for _, s := range run.Steps {
		steps[s.Path] = append(steps[s.Path], stepOf(run, s))
	}
	for _, j := range all {
		for _, s := range j.Steps {
			if j.Run != run.Run && steps[s.Path] != nil {
				steps[s.Path] = append(steps[s.Path], stepOf(j, s))
			}
		}
	}
	for _, history := range steps {
		slices.SortStableFunc(history, func(a, b step) int { return a.Start.Compare(b.Start) })
	}
	// The workspace goes first, so that every folder precedes what it holds.
	paths = slices.Sorted(maps.Keys(steps))
	if i := slices.Index(paths, "."); i > 0 {
		paths = slices.Insert(slices.Delete(paths, i, i+1), 0, ".")
	}
	return paths, steps
}

// standing is what has become of one run's change to one path.
type standing struct {
	// last holds the run's own steps, or else the latest that undid or redid them.
	// Reversing them flips undone.
	last   []step
	undone bool
	// others are the steps of unrelated runs.
	others []step
}

func (p *planner) standingOf(run string, history []step) (st standing) {
	leavesUndone := map[string]bool{run: false}
	for _, s := range history {
		targetUndone, related := leavesUndone[s.target]
		switch {
		case s.run == run:
			st.last = append(st.last, s)
		case !related:
			st.others = append(st.others, s)
		case p.tookEffect(s, st.last):
			st.last, st.undone = []step{s}, targetUndone != (s.verb == Undo)
			leavesUndone[s.run] = st.undone
		}
	}
	return st
}

// tookEffect tells whether a reversal, which may have been killed, got as far as this path.
func (p *planner) tookEffect(s step, reversed []step) bool {
	if s.Open || !s.Changed() {
		return false
	}
	if !s.Interrupted {
		return true
	}
	meant, err := p.revert(version{State: s.Before}, reversed)
	return err == nil && meant.Same(s.After)
}

// joined merges steps between which nobody else changed the path, and drops those that come to nothing.
func joined(steps []step) (net []step) {
	for _, s := range steps {
		if n := len(net) - 1; n >= 0 && net[n].After.Same(s.Before) {
			net[n].After, net[n].End, net[n].Open = s.After, s.End, s.Open
		} else {
			net = append(net, s)
		}
	}
	return slices.DeleteFunc(net, func(s step) bool { return !s.Changed() })
}

// overlapping returns the other runs that had the path open while it changed, or have it open now.
func (st standing) overlapping() (runs []step) {
	for _, other := range st.others {
		if other.Before.Mode.IsDir() && !other.Changed() {
			continue // a folder cannot be written through a descriptor
		}
		if other.Open || slices.ContainsFunc(st.last, func(own step) bool {
			return own.Changed() && own.Start.Before(other.End) && other.Start.Before(own.End)
		}) {
			runs = append(runs, other)
		}
	}
	return runs
}

// later returns the other runs' changes since the first of last.
func (st standing) later() []step {
	return slices.DeleteFunc(slices.Clone(st.others), func(s step) bool {
		return !s.Changed() || s.Start.Before(st.last[0].Start)
	})
}
