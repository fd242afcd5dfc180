package journal

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func (f *fixture) expectRelated(since time.Time, texts []string, want ...string) {
	f.Helper()
	journals, err := f.Related(since, texts)
	f.must(err)
	var got []string
	for _, j := range journals {
		got = append(got, j.Run)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Errorf("for %q got %q, want %q", texts, got, want)
	}
}

func (f *fixture) finish(run string, paths ...string) {
	w := f.begin(run)
	for _, path := range paths {
		f.must(w.Before(change(path)))
	}
	f.must(w.Note("undo", "before-"+run))
	_, err := w.Close()
	f.must(err)
}

func TestRelatedFindsJournalsByPathAndByNote(t *testing.T) {
	f := newFixture(t)
	f.expectRelated(time.Time{}, []string{"a"})
	f.finish("one", "a", "b")
	f.finish("two", "b", "c")
	killed := f.begin("killed")
	f.must(killed.Before(change("c")))
	f.kill(killed)
	for range 2 {
		f.expectRelated(time.Time{}, []string{"a"}, "one")
		f.expectRelated(time.Time{}, []string{"b"}, "one", "two")
		f.expectRelated(time.Time{}, []string{"c", "unknown"}, "killed", "two")
		f.expectRelated(time.Time{}, []string{"before-two"}, "two")
		f.expectRelated(time.Now().Add(time.Minute), []string{"b"})
		f.must(os.Remove(f.logs().summaryFile()))
	}
	// A run that is going may yet change any path.
	f.must(f.begin("going").Before(change("z")))
	f.expectRelated(time.Now().Add(time.Minute), []string{"a"}, "going")
	f.must(os.Remove(f.logs().path("s", "one")))
	f.expectRelated(time.Time{}, []string{"b"}, "going", "two")
}

func TestRelatedMissesNothingAfterDamage(t *testing.T) {
	f := newFixture(t)
	f.finish("one", "a")
	whole, err := os.ReadFile(f.logs().summaryFile())
	f.must(err)
	f.must(os.WriteFile(f.logs().summaryFile(), append(whole, "\ns torn 17"...), 0o600))
	f.finish("two", "a")
	f.finish("other", "b")
	f.must(os.WriteFile(f.logs().path("s", "other"), []byte("junk\n"), 0o600))
	f.expectRelated(time.Time{}, []string{"a"}, "one", "two")
	// Without the summaries, nobody knows which paths the damaged one had.
	f.must(os.Remove(f.logs().summaryFile()))
	if journals, err := f.Related(time.Time{}, []string{"a"}); len(journals) != 2 || err == nil || !strings.Contains(err.Error(), "other.journal") {
		t.Errorf("got %d journals, %v", len(journals), err)
	}
}
