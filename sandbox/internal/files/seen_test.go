package files

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// reader calls tools on the file f, and carries what it has seen from one call to the next.
type reader struct {
	*testing.T
	d     folder
	seen  wire.Seen
	since time.Time
}

func (r *reader) call(o op, failed bool, want string) {
	r.Helper()
	o.Path, o.Seen, o.Since = "f", r.seen, r.since
	res := r.d.do(r.T, o)
	if res.Failed != failed || !strings.Contains(res.Text, want) {
		r.Fatalf("%s: got %+v, want %q", o.Tool, res, want)
	}
	if res.Seen != (wire.Seen{}) {
		r.seen = res.Seen
	}
}

func (r *reader) read(offset, limit int) {
	r.Helper()
	r.call(op{Tool: "read_file", Offset: offset, Limit: limit}, false, "")
}

func (r *reader) edit(from, to string) {
	r.Helper()
	r.call(op{Tool: "edit_file", Old: from, New: to}, false, "Edited")
}

func (r *reader) writes(content string) {
	r.Helper()
	r.call(op{Tool: "write_file", Content: content}, false, "")
	r.d.holds(r.T, "f", content)
}

func (r *reader) refused(cause string) {
	r.Helper()
	before, _ := os.ReadFile(r.d.at("f"))
	r.call(op{Tool: "write_file", Content: "lost"}, true, cause)
	if after, _ := os.ReadFile(r.d.at("f")); string(after) != string(before) {
		r.Fatalf("the file now holds %q", after)
	}
}

// meddle leaves the time as it was.
func (r *reader) meddle(content string) {
	must(r.T, os.WriteFile(r.d.at("f"), []byte(content), 0o600))
	must(r.T, os.Chtimes(r.d.at("f"), time.Time{}, time.Unix(1, 0)))
}

func TestAWriteLosesNothingUnseen(t *testing.T) {
	for name, steps := range map[string]func(*reader){
		"changed": func(r *reader) {
			r.read(0, 0)
			r.meddle("a\nb\nC\n")
			r.refused("changed since")
			r.read(0, 0)
			r.writes("x")
		},
		"only touched":          func(r *reader) { r.read(0, 0); r.meddle("a\nb\nc\n"); r.writes("x") },
		"own changes":           func(r *reader) { r.read(0, 0); r.edit("a", "A"); r.writes("x"); r.writes("y") },
		"changed after a write": func(r *reader) { r.read(0, 0); r.writes("x"); r.meddle("y"); r.refused("changed since") },
		"an edit is no read":    func(r *reader) { r.read(0, 0); r.meddle("a\nB\n"); r.edit("a", "A"); r.refused("changed since") },
		"a part is no read":     func(r *reader) { r.read(0, 0); r.meddle("a\nB\n"); r.read(1, 1); r.refused("offset 2") },
		"in pages": func(r *reader) {
			r.read(1, 1)
			r.read(3, 0)
			r.refused("offset 2")
			r.read(2, 2)
			r.read(1, 1)
			r.writes("x")
		},
		"a line is cut":    func(r *reader) { r.meddle(strings.Repeat("a", 5000)); r.read(0, 0); r.refused("only part") },
		"binary":           func(r *reader) { r.meddle(strings.Repeat("\x00", 1<<18)); r.read(0, 0); r.writes("x") },
		"removed":          func(r *reader) { r.read(0, 0); must(r.T, os.Remove(r.d.at("f"))); r.refused("removed"); r.writes("x") },
		"unread and new":   func(r *reader) { r.refused("have not read"); r.edit("a", "A"); r.refused("have not read") },
		"unread and empty": func(r *reader) { r.meddle(""); r.writes("x") },
		"unread and old":   func(r *reader) { r.since = time.Now().Add(time.Hour); r.writes("x") },
	} {
		t.Run(name, func(t *testing.T) {
			r := &reader{T: t, d: newFolder(t), since: time.Unix(2, 0)}
			r.meddle("a\nb\nc\n")
			steps(r)
		})
	}
}

// racer lets an editor act once, just before or just after the guard opens the file to write.
type racer struct {
	folder
	act    *func()
	opened bool
}

func (r racer) Write(path string, create bool, write func(*os.File) error) error {
	act := *r.act
	if *r.act = func() {}; !r.opened {
		act()
		return r.folder.Write(path, create, write)
	}
	return r.folder.Write(path, create, func(f *os.File) error { act(); return write(f) })
}

func TestAChangeAtTheLastMomentIsKept(t *testing.T) {
	for _, opened := range []bool{false, true} {
		for _, saveAs := range []string{"f", "temporary"} {
			for tool, want := range map[string]string{"edit_file": "A\nmine\n", "write_file": "a\nmine\n"} {
				d := newFolder(t, "f", "a\n")
				save := func() {
					must(t, os.WriteFile(d.at(saveAs), []byte("a\nmine\n"), 0o600))
					must(t, os.Rename(d.at(saveAs), d.at("f")))
				}
				seen := d.do(t, op{Tool: "read_file", Path: "f"}).Seen
				res := Do(t.Context(), string(d), nil, racer{d, &save, opened}, op{Tool: tool, Path: "f", Old: "a", New: "A", Content: "A\n", Seen: seen})
				if d.holds(t, "f", want); res.Failed != (tool == "write_file") {
					t.Errorf("%s: %+v", tool, res)
				}
			}
		}
	}
}
