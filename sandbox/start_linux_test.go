package sandbox

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestABoxInTheBackgroundIsConfinedAlike(t *testing.T) {
	FirstPassOnly(t, "only a local worker starts in the background")
	f := newFixture(t)
	box := f.start(Spec{Background: true})
	if got, want := box.Enforcement(), f.start(Spec{}).Enforcement(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if out, _ := f.run(box, "cat a.txt; rm a.txt"); !strings.HasPrefix(out, "a\n") || !strings.Contains(out, "Permission denied") {
		t.Error(out)
	}
}

func TestNothingRunsInABoxThatFailedInTheBackground(t *testing.T) {
	FirstPassOnly(t, "only a local worker starts in the background")
	f := newFixture(t)
	box := f.start(Spec{Background: true, Write: true, Cache: f.top + "/outside/file/cache"})
	_, errRun := box.Run(t.Context(), Command{Args: Shell("rm a.txt"), Write: true})
	_, errFile := box.File(t.Context(), FileOp{Tool: "read_file", Path: "a.txt"})
	for _, err := range []error{errRun, errFile, box.Close()} {
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "not a directory") {
			t.Errorf("got %v", err)
		}
	}
}

func TestClosingABoxThatIsStartingLeavesNothing(t *testing.T) {
	FirstPassOnly(t, "only a local worker starts in the background")
	f := newFixture(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var boxes []*Box
	for range 3 * cap(backgroundStarts) {
		boxes = append(boxes, f.start(Spec{Background: true}))
	}
	for i := range boxes {
		f.must(boxes[len(boxes)-1-i].Close())
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("got %v, %v", left, err)
	}
}
