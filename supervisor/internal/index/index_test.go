package index

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the sample index")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB) *Index {
	x := must(Open(t.Context(), filepath.Join(t.TempDir(), "odd ?#% name", "index.db")))
	t.Cleanup(func() { x.Close() })
	return x
}

type texts map[string]string

func (files texts) listing(root string, read *[]string) Listing {
	l := Listing{Root: root, Read: func(_ context.Context, name string) ([]byte, error) {
		*read = append(*read, name)
		return []byte(files[name]), nil
	}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		l.Files = append(l.Files, File{name, fmt.Sprintf("%x", sha256.Sum256([]byte(files[name])))})
	}
	return l
}

func (files texts) add(t testing.TB, x *Index, root string) (report Report, read []string) {
	t.Helper()
	if err := x.Add(t.Context(), files.listing(root, &read), &report); err != nil {
		t.Fatal(err)
	}
	return report, read
}

func (files texts) names() map[string]bool {
	names := map[string]bool{}
	for name := range files {
		names[name] = true
	}
	return names
}

// animals is a model that knows that a puppy is a dog. With swapped, it is another model.
type animals struct {
	name    string
	swapped bool
	seen    []string
	before  func() error
}

func (a *animals) Name() string { return a.name }

func (a *animals) Query(_ context.Context, text string) ([]float32, error) {
	v := []float32{0, 1}
	if strings.Contains(text, "dog") || strings.Contains(text, "puppy") {
		v = []float32{1, 0}
	}
	if a.swapped {
		slices.Reverse(v)
	}
	return v, nil
}

func (a *animals) Documents(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	for _, text := range texts {
		if text != probeText {
			a.seen = append(a.seen, text)
		}
		vectors = append(vectors, must(a.Query(ctx, text)))
	}
	if a.before != nil && texts[0] != probeText {
		err = a.before()
	}
	return vectors, err
}

func search(t *testing.T, x *Index, question string, e Embedder) (first, note string) {
	t.Helper()
	found := must(x.Search(t.Context(), Query{Text: question, Limit: 1, Embedder: e}))
	for _, h := range found.Hits {
		first = h.Source
	}
	return first, found.Note
}

func TestAddingAgainHandlesOnlyWhatChanged(t *testing.T) {
	x := open(t)
	texts{"docs2/a.txt": "sibling"}.add(t, x, "docs2")
	texts{"docs/a.txt": "apple", "docs/b.txt": "birch", "docs/c.txt": "cedar", "docs/d.pdf": "%PDF-1.7\x00"}.add(t, x, "docs")
	report, read := texts{"docs/a.txt": "apple", "docs/b.txt": "beech", "docs/d.pdf": "%PDF-1.7\x00"}.add(t, x, "docs")
	if !slices.Equal(read, []string{"docs/b.txt"}) || report.Changed != 1 || report.Unchanged != 1 || report.Removed != 1 || len(report.Skipped) != 1 {
		t.Errorf("read %q; %s", read, report)
	}
	for question, want := range (texts{"apple": "docs/a.txt", "beech": "docs/b.txt", "birch": "", "cedar": "", "sibling": "docs2/a.txt", `" OR * (`: ""}) {
		if got, _ := search(t, x, question, nil); got != want {
			t.Errorf("%s: found %q, want %q", question, got, want)
		}
	}
}

func TestTheWorkspaceCoversNoPageOrOutsideFile(t *testing.T) {
	x := open(t)
	for _, name := range []string{"a.txt", "/outside/a.txt", "https://example.com/a.pdf"} {
		texts{name: "text"}.add(t, x, name)
	}
	removed := must(x.Remove(t.Context(), "."))
	if left, err := x.List(t.Context()); removed != 1 || len(left) != 2 {
		t.Errorf("removed %d, left %v: %v", removed, left, err)
	}
}

func TestVectorsAreNeverMixed(t *testing.T) {
	for _, second := range []*animals{{name: "two"}, {name: "one", swapped: true}} {
		x, first := open(t), &animals{name: "one"}
		files := texts{"a.txt": "a cat", "b.txt": "a dog"}
		files.add(t, x, ".")
		must(x.Embed(t.Context(), first, files.names(), nil))
		if got, note := search(t, x, "puppy", first); got != "b.txt" || note != "" {
			t.Fatalf("by meaning: %q, %q", got, note)
		}
		if got, note := search(t, x, "puppy", second); got != "" || !strings.Contains(note, "changed") {
			t.Errorf("with another model: %q, %q", got, note)
		}
		did := must(x.Embed(t.Context(), second, map[string]bool{"b.txt": true}, nil))
		if got, note := search(t, x, "puppy", second); did != (Embedded{1, "one"}) || got != "b.txt" || !strings.HasPrefix(note, "1 of 2") {
			t.Errorf("after the change: %+v, %q, %q", did, got, note)
		}
	}
}

func TestAModelAdoptedMeanwhileStopsTheOther(t *testing.T) {
	x, files := open(t), texts{"a.txt": "a dog"}
	files.add(t, x, ".")
	slow := &animals{name: "one", before: func() error {
		_, err := x.Embed(t.Context(), &animals{name: "two"}, files.names(), nil)
		return err
	}}
	if _, err := x.Embed(t.Context(), slow, files.names(), nil); !errors.Is(err, errModelChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAnEditEmbedsOnlyItsPassage(t *testing.T) {
	x, e := open(t), &animals{name: "one"}
	long := "# One\n\n" + strings.Repeat("Steady words. ", 50) + "\n\n# Two\n\n" + strings.Repeat("Other words. ", 50)
	for _, ending := range []string{"before", "after"} {
		e.seen = nil
		files := texts{"a.md": long + ending}
		files.add(t, x, ".")
		must(x.Embed(t.Context(), e, files.names(), nil))
	}
	if len(e.seen) != 1 || strings.Contains(e.seen[0], "Steady") {
		t.Errorf("embedded %q", e.seen)
	}
}

func TestSearchDoesNotWaitForAWriter(t *testing.T) {
	x := open(t)
	texts{"a.txt": "apple"}.add(t, x, ".")
	tx := must(x.db.Begin())
	defer tx.Rollback() //nolint:errcheck // the index is thrown away
	must(tx.Exec("DELETE FROM sources"))
	if got, _ := search(t, x, "apple", nil); got != "a.txt" {
		t.Errorf("found %q", got)
	}
}

func TestVersions(t *testing.T) {
	const sample = "testdata/v1.db"
	file, e := filepath.Join(t.TempDir(), "index.db"), &animals{name: "one"}
	if *update {
		x, files := must(Open(t.Context(), file)), texts{"a.txt": "a cat", "b.txt": "a dog"}
		files.add(t, x, ".")
		must(x.Embed(t.Context(), e, files.names(), nil))
		must(x.db.Exec("PRAGMA journal_mode = delete; PRAGMA page_size = 512; VACUUM INTO ?", sample))
		must(0, errors.Join(x.Close(), Delete(file)))
	}
	must(0, os.WriteFile(file, must(os.ReadFile(sample)), 0o600))
	x := must(Open(t.Context(), file))
	for question, want := range (texts{"puppy": "b.txt", "cat": "a.txt"}) {
		if got, note := search(t, x, question, e); got != want || note != "" {
			t.Errorf("%s: %q, %q", question, got, note)
		}
	}
	must(x.db.Exec("PRAGMA user_version = 2"))
	x.Close()
	if _, err := Open(t.Context(), file); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a newer index: %v", err)
	}
}
