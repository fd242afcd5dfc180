package revert

import (
	"slices"
	"time"

	"github.com/cordon/cordon/supervisor/internal/journal"
)

// standing is what has become of some runs' change to one path.
type standing struct {
	// last holds the runs' own steps, or else the latest that undid or redid them.
	// Reversing them flips undone.
	last   []step
	undone bool
	// cleared is what lay at the path before a reversal removed it to make room, and got no further.
	cleared *journal.State
	// others are the steps of unrelated runs.
	others []step
}

// standingOfAll gathers the steps that the request would reverse. settled is set if one of its runs has none left to.
func (ev *evidence) standingOfAll(history []step) (all standing, settled bool) {
	related := map[string]bool{}
	for _, j := range ev.Runs {
		if !slices.ContainsFunc(history, func(s step) bool { return s.run == j.Run }) {
			continue
		}
		st := ev.standingOf(j.Run, history, related)
		if st.undone != (ev.Verb == Redo) {
			settled = settled || len(joined(st.last)) > 0
			continue
		}
		if all.last = append(all.last, st.last...); st.cleared != nil {
			all.cleared = st.cleared
		}
	}
	slices.SortStableFunc(all.last, byTime)
	// One reversal may stand for several of the runs.
	all.last = slices.CompactFunc(all.last, func(a, b step) bool { return a.run == b.run && byTime(a, b) == 0 })
	if len(ev.Runs) > 1 {
		all.last = united(all.last)
	}
	all.others = slices.DeleteFunc(slices.Clone(history), func(s step) bool { return related[s.run] })
	return all, settled
}

// standingOf follows one run, and adds it and the runs that reversed it to related.
func (ev *evidence) standingOf(run string, history []step, related map[string]bool) (st standing) {
	leavesUndone := map[string]bool{run: false}
	related[run] = true
	for _, s := range history {
		if s.run == run {
			st.last = append(st.last, s)
			continue
		}
		target := slices.IndexFunc(s.targets, func(id string) bool { _, known := leavesUndone[id]; return known })
		if target < 0 {
			continue
		}
		related[s.run] = true
		undone := leavesUndone[s.targets[target]] != (s.verb == Undo)
		if st.cleared != nil && !s.Before.Exists {
			s.Before = *st.cleared
		}
		several := len(s.targets) > 1 && len(changers(history, s.targets)) > 1
		switch {
		case !s.Changed(), s.Open, len(s.targets) > 1 && undone == st.undone:
			continue
		case !ev.tookEffect(s, st.last, history, several):
			if !s.After.Exists {
				st.cleared = &s.Before
			}
			continue
		case several && slices.ContainsFunc(changers(history, s.targets), func(id string) bool { return !ev.includes(id) }):
			st.last = inverse(st.last, s.Start) // The step holds other runs' work too, which must stay as it is.
		default:
			st.last = []step{s}
		}
		st.undone, st.cleared, leavesUndone[s.run] = undone, nil, undone
	}
	return st
}

// changers returns those of some runs that have a step in a history.
func changers(history []step, runs []string) []string {
	return slices.DeleteFunc(slices.Clone(runs), func(id string) bool {
		return !slices.ContainsFunc(history, func(s step) bool { return s.run == id })
	})
}

// inverse returns the steps that reversing some would have taken at a moment.
func inverse(steps []step, at time.Time) (reversed []step) {
	for _, s := range slices.Backward(steps) {
		if s.rank = -s.rank; s.rank == 0 {
			s.rank = -s.Start.UnixNano()
		}
		s.Before, s.After, s.Start, s.End, s.Lag, s.Doubtful = s.After, s.Before, at, at, 0, false
		reversed = append(reversed, s)
	}
	return reversed
}

// tookEffect tells whether a reversal, which may have been killed or run out of room, finished with this path.
// several is set if it reversed other runs' steps there too.
func (ev *evidence) tookEffect(s step, reversed, history []step, several bool) bool {
	if s.After.Exists && !s.Interrupted {
		return true
	}
	if several && s.verb == Undo {
		reversed = united(slices.DeleteFunc(slices.Clone(history), func(h step) bool { return !slices.Contains(s.targets, h.run) }))
	}
	meant, err := ev.revert(version{State: s.Before}, reversed)
	if err != nil {
		return !s.Interrupted && !reversed[0].Before.Exists
	}
	// A replacement is whole or does not happen, so that of several runs need not be worked out again.
	return meant.Same(s.After) || several && s.verb == Redo && s.After.Exists
}

// united makes one step of those, sorted by time, that overlap. The doubt that each cast on the other goes.
func united(steps []step) (whole []step) {
	mixed := false // whether the last of whole holds several runs' steps
	for _, s := range steps {
		n := len(whole) - 1
		if mixed = n >= 0 && (mixed || s.run != whole[n].run) && s.Start.Before(whole[n].End); !mixed {
			whole = append(whole, s)
			continue
		}
		w := &whole[n]
		// Whoever used the path last has seen all the others' changes.
		used := w.End.Add(-w.Lag)
		if last := s.End.Add(-s.Lag); last.After(used) {
			w.After, used = s.After, last
		}
		if w.Open = w.Open || s.Open; s.End.After(w.End) {
			w.End = s.End
		}
		w.Lag = w.End.Sub(used)
		w.Interrupted, w.Doubtful = w.Interrupted || s.Interrupted, w.Interrupted && w.Doubtful || s.Interrupted && s.Doubtful
	}
	return whole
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

// onlyUndoneWork reports whether a path went from one state to another only by the steps of runs that have been
// undone since. Their undo leaves build output whose old contents were discarded, and that must not hold up an earlier one.
func (ev *evidence) onlyUndoneWork(from journal.State, steps []step, to journal.State) bool {
	for _, s := range steps {
		if !from.Same(s.Before) || s.Doubtful || s.verb != Undo && !ev.isUndone(s.run) {
			return false
		}
		from = s.After
	}
	return len(steps) > 0 && from.Same(to)
}

// isUndone reports whether the latest reversal of a run was an undo.
func (ev *evidence) isUndone(run string) bool {
	if ev.reversals == nil {
		ev.reversals = map[string]journal.Note{}
		for _, j := range ev.all {
			for _, note := range j.Notes {
				if kind := Verb(note.Kind); (kind == Undo || kind == Redo) && note.Time.After(ev.reversals[note.Text].Time) {
					ev.reversals[note.Text] = note
				}
			}
		}
	}
	return ev.reversals[run].Kind == string(Undo)
}
