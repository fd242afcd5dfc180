// Package revert works out how to take back some runs' changes and leave everybody else's.
//
// It only reads. A plan names, for each path, the state that it must still have and the one that it
// gets, and the sandbox carries that out. Where the journals cannot tell whose a change is, the plan
// holds a conflict.
package revert

import (
	"cmp"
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
	// verb and targets are set if the owner undid or redid some runs. That is how a plan learns, path
	// by path, what has been taken back, so a killed undo needs no record beyond its journal.
	verb    Verb
	targets []string
	// rank orders steps that began together.
	rank int64
}

// reversalOf expects an undo or a redo to have begun its journal with a note of its verb for each target.
func reversalOf(j journal.Journal) (verb Verb, targets []string) {
	for _, note := range j.Notes {
		if kind := Verb(note.Kind); kind == Undo || kind == Redo {
			verb, targets = kind, append(targets, note.Text)
		}
	}
	return verb, targets
}

func byTime(a, b step) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.rank, b.rank)) }

// histories returns every run's steps, oldest first, on each path that one of runs opened.
func histories(runs, all []journal.Journal) (paths []string, steps map[string][]step) {
	steps = map[string][]step{}
	taken := map[string]bool{}
	for i, j := range slices.Concat(runs, all) {
		if taken[j.Run] {
			continue
		}
		taken[j.Run] = true
		verb, targets := reversalOf(j)
		for _, s := range j.Steps {
			if i < len(runs) || steps[s.Path] != nil {
				steps[s.Path] = append(steps[s.Path], step{Step: s, run: j.Run, verb: verb, targets: targets})
			}
		}
	}
	for _, history := range steps {
		slices.SortStableFunc(history, byTime)
	}
	// The workspace goes first, so that every folder precedes what it holds.
	paths = slices.Sorted(maps.Keys(steps))
	if i := slices.Index(paths, "."); i > 0 {
		paths = slices.Insert(slices.Delete(paths, i, i+1), 0, ".")
	}
	return paths, steps
}

// joined merges steps between which nobody else changed the path, and drops those that come to nothing.
func joined(steps []step) (net []step) {
	for _, s := range steps {
		if n := len(net) - 1; n >= 0 && net[n].After.Same(s.Before) {
			net[n].After, net[n].End, net[n].Open = s.After, s.End, s.Open
		} else if s.Changed() { // The copy of a step that changed nothing may have been discarded.
			net = append(net, s)
		}
	}
	return slices.DeleteFunc(net, func(s step) bool { return !s.Changed() })
}
