package gate

import (
	"maps"
	"slices"
	"testing"

	"github.com/cordon/cordon/sandbox/internal/confine"
)

func TestEveryGatedCallHasAHandler(t *testing.T) {
	handled := slices.AppendSeq(slices.Collect(maps.Keys(fileCalls)), maps.Keys(otherCalls))
	gated := confine.Gated()
	slices.Sort(handled)
	slices.Sort(gated)
	if !slices.Equal(handled, gated) {
		t.Errorf("handled: %v\ngated: %v", handled, gated)
	}
}
