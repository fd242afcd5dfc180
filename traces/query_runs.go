package traces

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// QueryRuns yields the events that pass f, in order of time, and checks no chain. A run's own events keep their order even if the
// clock was set back. Only the traces of runs that overlap are open at once, each at one line.
// An error ends one trace, and the sequence goes on.
func QueryRuns(runs []Run, f Filter) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		// A cursor waits at its run's start until its turn comes, so that its file is opened no sooner.
		queue := make([]*cursor, len(runs))
		for i := range runs {
			queue[i] = &cursor{at: runs[i].Started, rank: i}
		}
		slices.SortFunc(queue, latestFirst)
		defer func() {
			for _, c := range queue {
				if c.stop != nil {
					c.stop()
				}
			}
		}()
		for len(queue) > 0 {
			c := queue[len(queue)-1]
			if c.next == nil {
				c.next, c.stop = iter.Pull2(queryTrace(runs[c.rank].Trace, f))
			} else if c.found.Run = &runs[c.rank]; !yield(c.found, c.err) {
				return
			}
			if queue = queue[:len(queue)-1]; c.advance() {
				place, _ := slices.BinarySearchFunc(queue, c, latestFirst)
				queue = slices.Insert(queue, place, c)
			}
		}
	}
}

// cursor is a place in one trace.
type cursor struct {
	at    time.Time
	rank  int
	found Hit
	err   error
	next  func() (Hit, error, bool)
	stop  func()
}

func latestFirst(a, b *cursor) int { return cmp.Or(b.at.Compare(a.at), b.rank-a.rank) }

// advance keeps the last time for a hit that has none, and for an error.
func (c *cursor) advance() (more bool) {
	if c.found, c.err, more = c.next(); !more {
		*c = cursor{} // frees the trace's buffers
		return false
	}
	stamp := gjson.GetBytes(c.found.Line, "time").Str
	if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		c.at = at
	}
	return true
}
