package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// listing begins a run, and returns a function that makes a file as its worker would.
func (f *fixture) listing(run string) (*Writer, func(call, path, text string)) {
	w := f.begin(run)
	recorder, err := w.Recorder(true)
	f.must(err)
	f.must(w.Before(change("first")))
	return w, func(call, path, text string) {
		_, err := fmt.Fprintf(recorder.List, "2\t%d\t%q\t%q\t\n", time.Now().UnixNano(), call, path)
		f.must(err)
		f.write(path, text)
	}
}

// release reports all that has been listed, and the end of the run's hold on some paths.
func (f *fixture) release(w *Writer, paths ...string) {
	report := sandbox.Report{Listed: math.MaxInt64}
	for _, path := range paths {
		report.Released = append(report.Released, sandbox.Release{Path: path})
	}
	w.Report(report)
}

func TestAListedPathHadNoOldState(t *testing.T) {
	f := newFixture(t)
	w, create := f.listing("r")
	create("c", "a", "new")
	create("c", "b", "new")
	f.release(w, "b")
	if steps, err := w.End("c"); err != nil || len(steps) != 1 || steps[0].Path != "b" {
		t.Errorf("while a is held, got %+v, %v", steps, err)
	}
	f.write("a", "later")
	f.write("b", "the user's")
	create("job", "z", "last")
	f.expect(w, "a - later", "b - new", "z - last")
	if _, err := os.Stat(listOf(f.logs().path("s", "r"))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the list stays: %v", err)
	}
}

func TestAKilledRunsListIsTakenInOnce(t *testing.T) {
	f := newFixture(t)
	w, create := f.listing("r")
	create("c", "ended", "one")
	f.release(w, "ended")
	f.write("ended", "the user's")
	create("c", "left", "two")
	f.must(os.WriteFile(filepath.Join(f.Copies().keptDir(), "K-1"), []byte("gone"), 0o600))
	f.write("unmoved", "stays")
	_, err := w.list.WriteString("2\t5\t\"c\"\t\"moved\"\tK-1\n2\t5\t\"c\"\t\"unmoved\"\tK-2\n2\t5\t\"c\"\t\"to")
	f.must(errors.Join(err, w.list.Close()))
	w.list = nil
	f.kill(w)
	f.expect(w, "ended - one", "left - two", "moved gone -")
}

func TestManySmallFilesShareAFileOfTheStore(t *testing.T) {
	f := newFixture(t)
	objects := func() []string {
		found, _ := filepath.Glob(f.Copies().object("[0-9a-f]*"))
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
		f.must(os.WriteFile(f.Copies().copyOf(state), make([]byte, 1000), 0o600))
		if _, err := f.Copies().Open(state); !errors.Is(err, ErrNoCopy) {
			t.Errorf("a damaged bundle gave %v", err)
		}
		f.must(os.Remove(f.logs().path("s", c.run)))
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
	steps, err := w.Close()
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
	f.must(os.Mkdir(f.logs().unfinishedDir(), 0o700))
	f.must(os.Symlink(f.logs().path("s1", "r2"), f.logs().marker("r2")))
	f.write("late", "three\n")
	j, err := f.Read("s1", "r2")
	f.must(err)
	if len(j.Steps) != 2 || f.show(j.Steps[0].After) != "two\n" || j.Steps[1].Before.Exists || f.show(j.Steps[1].After) != "three\n" {
		t.Errorf("got %+v", j)
	}
}
