package journal

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func sampleFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.must(errors.Join(os.CopyFS(f.Dir, os.DirFS("testdata")), os.Mkdir(f.logs().unfinishedDir(), 0o700)))
	return f
}

func (f *fixture) sample(run string) Journal {
	j, err := f.Read("s1", run)
	f.must(err)
	return j
}

func TestSampleWithKeptFiles(t *testing.T) {
	f := sampleFixture(t)
	j := f.sample("r3")
	db, app := j.Steps[0], j.Steps[1]
	if f.show(db.Before) != "rows\n" || !db.Doubtful || !db.After.Sparse || f.show(app.Before) != "built\n" || !app.Output() || !app.Built ||
		app.Doubtful || app.After.Size != 9 || app.After.Modified != 1798249100004000000 {
		t.Errorf("got %+v", j)
	}
}

func TestSampleOfAListWithAMovedFile(t *testing.T) {
	f := sampleFixture(t)
	f.must(os.Symlink(f.logs().path("s1", "r4"), f.logs().marker("r4")))
	f.write("caf\xe9", "new\n")
	j := f.sample("r4")
	if len(j.Steps) != 2 || f.show(j.Steps[0].Before) != "moved\n" || j.Steps[0].After.Exists || f.show(j.Steps[1].After) != "new\n" {
		t.Errorf("got %+v", j)
	}
}

func TestSampleOfSummaries(t *testing.T) {
	f := sampleFixture(t)
	f.expectRelated(time.Time{}, []string{"out/app"}, "r3")
	f.expectRelated(time.Time{}, []string{"caf\xe9.txt", "my.db"}, "r1", "r3")
	f.expectRelated(time.Unix(1798249050, 0), []string{"r0", "my.db"}, "r3")
}

func TestSampleOfOutputs(t *testing.T) {
	f := sampleFixture(t)
	steps, store := f.sample("r3").Steps, f.capturer("next").store
	defer store.close()
	// A later build replaces what r3 left, which the sample knows to be a run's.
	built := steps[1].After
	built.kept = "later"
	f.must(os.WriteFile(filepath.Join(f.Copies().keptDir(), built.kept), []byte("rebuilt!\n"), 0o600))
	store.trim(outputChanges{displaced: []displaced{{State: built, top: "out", path: "out/app"}}})
	store.withOutputs(func(o *outputs) {
		if len(o.Batches) != 2 || !o.Batches[0].Superseded || o.Originals["my.db"] != 5 {
			t.Errorf("got %+v", o)
		}
	})
	store.evict(1)
	if _, err := f.Copies().Open(steps[1].Before); !errors.Is(err, ErrNoCopy) || f.show(built) != "rebuilt!\n" || f.show(steps[0].Before) != "rows\n" {
		t.Errorf("making room should take the oldest output and no more: %v", err)
	}
}
