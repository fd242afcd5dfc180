package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

type fixture struct {
	*testing.T
	Project
}

func newFixture(t *testing.T) *fixture {
	return &fixture{t, Project{Root: t.TempDir(), Dir: t.TempDir(), Cap: 1 << 20}}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) at(path string) string { return filepath.Join(f.Root, path) }

func (f *fixture) write(path, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.at(path)), 0o700))
	f.must(os.WriteFile(f.at(path), []byte(text), 0o600))
}

func (f *fixture) begin(run string) *Writer {
	w := f.Writer("s", run, "general", []string{"/granted"})
	f.Cleanup(func() { _, _ = w.Close() })
	return w
}

// kill drops a writer as the death of its process would.
func (f *fixture) kill(w *Writer) {
	w.stopBeat()
	w.closed = true
	f.must(w.log.close())
}

func (f *fixture) read(run string) Journal {
	f.Helper()
	j, err := f.Read("s", run)
	f.must(err)
	return j
}

func (f *fixture) show(s State) string {
	switch {
	case !s.Exists:
		return "-"
	case s.Unstored != "":
		return "unstored"
	case !s.Mode.IsRegular():
		return s.Mode.String()[:1] + s.Target
	}
	contents, err := f.Copies().Open(s)
	f.must(err)
	defer contents.Close()
	text, err := io.ReadAll(contents)
	f.must(err)
	return string(text)
}

// expect closes a writer and compares the steps on disk that changed something.
func (f *fixture) expect(w *Writer, want ...string) {
	f.Helper()
	_, err := w.Close()
	f.must(err)
	var got []string
	for _, s := range f.read(w.run).Steps {
		if s.Changed() {
			got = append(got, s.Path+" "+f.show(s.Before)+" "+f.show(s.After))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Errorf("got steps %.200q, want %.200q", got, want)
	}
}

func change(path string) sandbox.Change { return sandbox.Change{Call: "c", Path: path} }

func TestEveryKindOfState(t *testing.T) {
	f := newFixture(t)
	w, large := f.begin("r"), strings.Repeat("x", smallFile+1)
	f.write("large", large)
	f.write("empty", "")
	f.write("n\xff\n\"", "odd")
	f.must(unix.Mkfifo(f.at("pipe"), 0o600))
	f.must(os.Symlink("\xfe", f.at("link")))
	for _, path := range []string{"large", "empty", "n\xff\n\"", "pipe", "link"} {
		f.must(w.Before(change(path)))
		f.must(os.Remove(f.at(path)))
	}
	f.expect(w, "empty  -", "large "+large+" -", "link L\xfe -", "n\xff\n\" odd -", "pipe p -")
}

func TestRenameHoldsAllThatMovesAndFollowsNoLink(t *testing.T) {
	f := newFixture(t)
	w, scratch := f.begin("r"), newFixture(t)
	f.write("a/sub/x", "mine")
	scratch.write("made/y", "new")
	scratch.write("sub/x", "outside")
	f.must(w.Before(sandbox.Change{Call: "c", From: "a", Path: "b"}))
	f.must(os.Rename(f.at("a"), f.at("b")))
	f.must(os.Symlink(scratch.Root, f.at("a")))
	f.must(w.Before(sandbox.Change{Call: "c", From: scratch.at("made"), Path: "c"}))
	f.must(os.Rename(scratch.at("made"), f.at("c")))
	f.expect(w, "a d L"+scratch.Root, "a/sub d -", "a/sub/x mine -", "b - d", "b/sub - d", "b/sub/x - mine", "c - d", "c/y - new")
}

func TestCap(t *testing.T) {
	f := newFixture(t)
	f.Cap = 10
	for path, text := range map[string]string{"a": "123456", "twin": "123456", "b": "abcdef", "huge": "0123456789!"} {
		f.write(path, text)
	}
	w := f.begin("r")
	f.must(errors.Join(w.Before(change("a")), w.Before(change("twin"))))
	for _, path := range []string{"b", "huge"} {
		if err := w.Before(change(path)); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	f.must(os.Remove(f.Copies().object(f.read("r").Steps[0].Before.SHA256)))
	f.AllowUnstored = true
	w = f.begin("later")
	for _, path := range []string{"b", "huge"} {
		f.must(w.Before(change(path)))
		f.must(os.Remove(f.at(path)))
	}
	f.expect(w, "b abcdef -", "huge unstored -")
}

func TestWritersShareTheCap(t *testing.T) {
	f := newFixture(t)
	f.Cap = 100 * 4
	var all sync.WaitGroup
	for run := range 4 {
		w := f.begin(fmt.Sprint(run))
		for i := range 50 {
			f.write(fmt.Sprint(run, i), fmt.Sprintf("%d%03d", run, i))
		}
		all.Go(func() {
			for i := range 50 {
				_ = w.Before(change(fmt.Sprint(run, i)))
			}
		})
	}
	all.Wait()
	journals, err := f.List(time.Time{})
	f.must(err)
	kept := 0
	for _, j := range journals {
		for _, s := range j.Steps {
			kept += len(f.show(s.Before))
		}
	}
	if kept == 0 || kept > int(f.Cap) {
		t.Errorf("%d bytes are stored under a cap of %d", kept, f.Cap)
	}
}

func TestKilledRunIsClosedByTheNext(t *testing.T) {
	for _, editedLater := range []bool{false, true} {
		f := newFixture(t)
		w := f.begin("r")
		f.write("a", "old")
		f.must(w.Before(change("a")))
		f.write("a", "half")
		_, err := w.log.file.WriteAt([]byte(`{"type":"bef`), w.log.size)
		f.must(err)
		w.busy.Store(false)
		f.kill(w)
		if editedLater {
			f.must(os.Chtimes(f.logs().path("s", "r"), time.Time{}, time.Now().Add(-time.Minute)))
		}
		f.must(f.begin("next").Before(change("a")))
		f.write("a", "next")
		f.expect(w, "a old half")
		if j := f.read("r"); j.Running || !j.Steps[0].Interrupted || j.Steps[0].Doubtful != editedLater {
			t.Errorf("edited later %v: got %+v", editedLater, j)
		}
	}
}

func TestUnstoredPlacesAreNoted(t *testing.T) {
	f := newFixture(t)
	w := f.begin("r")
	f.must(errors.Join(w.Before(change(".git/objects/ab/cd")), w.Before(change("/granted/x")), w.Before(change("/elsewhere/.git/HEAD"))))
	if j := f.read("r"); len(j.Steps) != 0 || !slices.Equal(j.Outside, []string{"/granted"}) {
		t.Errorf("got %+v", j)
	}
}

func TestSample(t *testing.T) {
	f := &fixture{t, Project{Dir: "testdata"}}
	j, err := f.Read("s1", "r1")
	f.must(err)
	s := j.Steps[0]
	if s.Path != "caf\xe9.txt" || f.show(s.Before) != "one\n" || s.Before.Mode != 0o644 || s.After.Mode != fs.ModeSymlink ||
		s.End.Sub(s.Start) != 4*time.Millisecond || !j.Commits || j.Notes[0].Text != "r0" {
		t.Errorf("got %+v", j)
	}
}

func TestDamageIsAnError(t *testing.T) {
	f := newFixture(t)
	f.write("a", "old")
	w := f.begin("r")
	f.must(w.Before(change("a")))
	hash := f.read("r").Steps[0].Before.SHA256
	f.must(os.WriteFile(f.Copies().object(hash), []byte("bad"), 0o600))
	for _, hash := range []string{hash, strings.Repeat("0", 64), "../usage"} {
		if _, err := f.Copies().Open(State{PathState: sandbox.PathState{SHA256: hash}}); !errors.Is(err, ErrNoCopy) {
			t.Errorf("%s: got %v", hash, err)
		}
	}
	const start = `{"v":1,"type":"start"}` + "\n"
	for text, want := range map[string]string{
		`{"v":3,"type":7}`: "version 3 is newer",
		start + "junk":     ":2: the journal is damaged",
		start + `{"type":"before","path":"../x"}`: "unexpected",
	} {
		f.must(os.WriteFile(f.logs().path("s", "bad"), []byte(text+"\n"), 0o600))
		if _, err := f.Read("s", "bad"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestARefusedRenameHoldsNothing(t *testing.T) {
	f := newFixture(t)
	f.Cap = 10
	f.write("d/huge", "0123456789!")
	w := f.begin("r")
	if err := w.Before(sandbox.Change{Call: "c", From: "d", Path: "e"}); !errors.Is(err, errTooLarge) {
		t.Fatalf("got %v", err)
	}
	f.write("e", "mine")
	f.expect(w)
}

func TestAnExchangeHoldsWhatLiesAtBothEnds(t *testing.T) {
	f := newFixture(t)
	f.write("a/x", "one")
	f.write("b/y", "two")
	w := f.begin("r")
	f.must(w.Before(sandbox.Change{Call: "c", From: "a", Path: "b", Exchange: true}))
	f.must(errors.Join(os.Rename(f.at("a/x"), f.at("b/x")), os.Rename(f.at("b/y"), f.at("a/y"))))
	f.expect(w, "a/x one -", "a/y - two", "b/x - one", "b/y two -")
}
