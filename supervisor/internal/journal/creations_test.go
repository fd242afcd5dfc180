package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// listing begins a run, and returns a function that makes a file as its worker would.
func (f *fixture) listing(run string) (*Writer, func(call, path, text string)) {
	w := f.begin(run)
	list, err := w.Creations()
	f.must(err)
	f.must(w.Before(change("first")))
	return w, func(call, path, text string) {
		_, err := fmt.Fprintf(list, "1\t%d\t%q\t%q\n", time.Now().UnixNano(), call, path)
		f.must(err)
		f.write(path, text)
	}
}

func TestAListedPathHadNoOldState(t *testing.T) {
	f := newFixture(t)
	w, create := f.listing("r")
	create("c", "a", "new")
	f.must(w.Before(sandbox.Change{Call: "job", Path: "a"}))
	create("c", "b", "new")
	if steps, err := w.End("c"); err != nil || len(steps) != 2 || steps[0].Path != "b" {
		t.Errorf("while the job has a open, got %+v, %v", steps, err)
	}
	f.write("a", "later")
	create("job", "z", "last")
	f.expect(w, "a - later", "b - new", "z - last")
	if _, err := os.Stat(creationsOf(f.path("s", "r"))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the list stays: %v", err)
	}
}

func TestAKilledRunsListIsTakenInOnce(t *testing.T) {
	f := newFixture(t)
	w, create := f.listing("r")
	create("c", "ended", "one")
	_, err := w.End("c")
	f.must(err)
	f.write("ended", "the user's")
	f.must(w.Before(change("second")))
	w.mu.Lock()
	create("c", "left", "two")
	_, err = w.creations.WriteString("1\t5\t\"c\"\t\"to")
	f.must(errors.Join(err, w.creations.Close()))
	w.creations = nil
	f.kill(w)
	w.mu.Unlock()
	f.expect(w, "ended - one", "left - two")
}

func TestManySmallFilesShareAFileOfTheStore(t *testing.T) {
	f := newFixture(t)
	objects := func() []string {
		found, _ := filepath.Glob(f.object("[0-9a-f]*"))
		return found
	}
	for _, run := range []string{"one", "two"} {
		w, create := f.listing(run)
		var want []string
		for i := range bundleSteps + 10 {
			path, text := fmt.Sprintf("%s/%03d", run, i), fmt.Sprint(i)[1:]
			create("c", path, text)
			want = append(want, path+" - "+text)
		}
		f.expect(w, want...)
		if len(objects()) != 2 {
			t.Fatalf("after run %s the store holds %q", run, objects())
		}
	}
	for _, c := range []struct {
		run  string
		left int
	}{{"one", 2}, {"two", 0}} {
		state := f.read(c.run).Steps[200].After
		f.must(os.WriteFile(f.object(state.object()), make([]byte, 1000), 0o600))
		if _, err := f.Open(state); !errors.Is(err, ErrNoCopy) {
			t.Errorf("a damaged bundle gave %v", err)
		}
		f.must(os.Remove(f.path("s", c.run)))
		if _, err := f.Sweep(); err != nil || len(objects()) != c.left {
			t.Errorf("without run %s the store holds %q, %v", c.run, objects(), err)
		}
	}
}

func TestABundleOverTheCapLeavesWhatFits(t *testing.T) {
	f := newFixture(t)
	f.Cap = 10 * 3
	w, create := f.listing("r")
	for i := range manySteps {
		create("c", fmt.Sprint(100+i), fmt.Sprint(100+i))
	}
	steps, err := w.End("c")
	f.must(err)
	for i, s := range steps[:manySteps] {
		if got := f.show(s.After); i < 10 && got != s.Path || i >= 10 && got != "unstored" {
			t.Errorf("%s: got %q", s.Path, got)
		}
	}
}

func TestSampleOfAKilledRun(t *testing.T) {
	f := newFixture(t)
	f.must(os.CopyFS(f.Dir, os.DirFS("testdata")))
	f.must(os.Mkdir(f.unfinishedDir(), 0o700))
	f.must(os.Symlink(f.path("s1", "r2"), f.marker("r2")))
	f.write("late", "three\n")
	j, err := f.Read("s1", "r2")
	f.must(err)
	if len(j.Steps) != 2 || f.show(j.Steps[0].After) != "two\n" || j.Steps[1].Before.Exists || f.show(j.Steps[1].After) != "three\n" {
		t.Errorf("got %+v", j)
	}
}
