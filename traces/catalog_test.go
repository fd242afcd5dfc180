package traces

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

func finished(t *testing.T, c Catalog, session, id string, between ...Body) {
	t.Helper()
	w := create(t, c.run(session, id).Trace, append([]Body{RunStart{Task: "task " + id}}, between...)...)
	must(w.Append(RunEnd{Status: Done, CostUSD: new(0.0)}))
	must(0, w.Close())
}

// fillCache lists until the files are old enough to be cached.
func fillCache(t *testing.T, c Catalog) {
	t.Helper()
	for t.Context().Err() == nil {
		c.Forget()
		runs, _ := c.List()
		want := 0
		for _, r := range runs {
			if r.Status != Running && r.Status != Failed {
				want++
			}
		}
		for _, f := range readCache(c.Cache) {
			for _, e := range f.Traces {
				if e.Stamp != (stamp{}) && f.Stamp != (stamp{}) {
					want--
				}
			}
		}
		if want == 0 {
			return
		}
	}
}

func TestTheCacheChangesNoAnswer(t *testing.T) {
	c := Catalog{Dir: t.TempDir(), Cache: filepath.Join(t.TempDir(), "cache")}
	for i := range 2 * worthSaving {
		finished(t, c, fmt.Sprint("s", i%10), fmt.Sprint("r", i))
	}
	going := create(t, c.run("s1", "going").Trace, RunStart{})
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"nothing", func() {}},
		{"a run goes on", func() { must(going.Append(ModelTurn{InputTokens: 5})) }},
		{"a kill", func() { must(0, going.Close()) }},
		{"a trace copied in", func() { finished(t, c, "s2", "r1000") }},
		{"a session copied in", func() { finished(t, c, "new", "r1001") }},
		{"a trace deleted", func() { must(0, os.Remove(c.run("s3", "r13").Trace)) }},
		{"a session deleted", func() { must(0, os.RemoveAll(filepath.Join(c.Dir, "new"))) }},
		{"an edit that keeps size and time", func() {
			path := c.run("s4", "r14").Trace
			info, data := must(os.Stat(path)), must(os.ReadFile(path))
			data[0] = '['
			must(0, os.WriteFile(path, data, 0o600))
			must(0, os.Chtimes(path, time.Time{}, info.ModTime()))
		}},
		{"a damaged cache", func() {
			data := must(os.ReadFile(c.Cache))
			must(0, os.WriteFile(c.Cache, bytes.ReplaceAll(data, []byte("task"), []byte("tusk")), 0o600))
		}},
		{"a cache that cannot be written", func() { c.Cache = filepath.Join(c.Dir, "no", "folder") }},
	} {
		fillCache(t, c)
		step.change()
		answers := func(c Catalog) []any {
			latest, _ := c.Latest(func(string) bool { return true })
			match := c.Match("r1")
			runs, problems := c.List()
			for i := range runs {
				if runs[i].Status == Running {
					runs[i].DurationMS = 0
				}
			}
			return []any{latest, match, runs, fmt.Sprint(problems)}
		}
		if got, want := answers(c), answers(Catalog{Dir: c.Dir}); !reflect.DeepEqual(got, want) {
			t.Errorf("after %s:\ngot  %+v\nwant %+v", step.name, got, want)
		}
	}
}

func TestCacheSample(t *testing.T) {
	if known := readCache("testdata/runs.cache"); known["s1"] == nil || known["s1"].Traces[0].Task != "build && test" {
		t.Errorf("got %+v", known)
	}
}

func TestMatchChecksWhatTheLedgerSays(t *testing.T) {
	c := Catalog{Dir: t.TempDir()}
	_, key, _ := ed25519.GenerateKey(nil)
	for _, id := range []string{"here", "moved", "gone"} {
		must(0, AppendLedger(c.Dir, key, Opened{Session: "s", Trace: id}))
	}
	finished(t, c, "s", "here")
	finished(t, c, "other", "moved")
	for id, want := range map[string]int{"here": 1, "moved": 1, "gone": 0, "": 0, "../s/here": 0} {
		if got := c.Match(id); len(got) != want || want > 0 && got[0].Status != Done {
			t.Errorf("%q: got %+v", id, got)
		}
	}
}

func TestChildrenSurviveDamageToTheParent(t *testing.T) {
	c := Catalog{Dir: t.TempDir()}
	finished(t, c, "s", "parent", Dispatch{Child: "child"}, Dispatch{Child: "never-started"})
	create(t, c.run("s", "child").Trace, RunStart{Parent: "parent"})
	create(t, c.run("s", "stranger").Trace, RunStart{Parent: "another"})
	parent := c.run("s", "parent")
	lines := bytes.SplitAfter(must(os.ReadFile(parent.Trace)), []byte("\n"))
	for _, kept := range [][][]byte{lines, {lines[0], lines[2], lines[3]}, lines[:1]} {
		must(0, os.WriteFile(parent.Trace, bytes.Join(kept, nil), 0o600))
		if got := c.Children(parent); len(got) != 1 || got[0].ID != "child" {
			t.Errorf("with %d lines: got %+v", len(kept), got)
		}
	}
}
