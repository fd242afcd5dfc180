package revert

import (
	"testing"
	"time"

	"github.com/cordon/cordon/supervisor/internal/journal"
)

func TestOverlappingStepsEndAsTheLastWriterLeftThem(t *testing.T) {
	span := func(run string, start, used, end, size int64) step {
		s := journal.Step{Start: time.Unix(start, 0), End: time.Unix(end, 0), Lag: time.Duration(end-used) * time.Second, Doubtful: end > used}
		s.After.Size = size
		return step{Step: s, run: run}
	}
	// The first was recorded late, when the other run had written twice more.
	whole := united([]step{span("a", 1, 2, 9, 10), span("b", 3, 4, 4, 20), span("b", 5, 6, 7, 30)})
	if len(whole) != 1 || whole[0].After.Size != 30 || whole[0].End.Unix() != 9 || whole[0].Doubtful {
		t.Errorf("got %+v", whole)
	}
}
