package files

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestEditChangesOnlyWhatWasMeant(t *testing.T) {
	for _, c := range [][4]string{ // before, old, new, after
		{"a\nb\n", "b", "c\nd", "a\nc\nd\n"},
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "A\nB\nc\nD\n", "A\r\nB\nc\r\nD\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "b\nc", "b\nc\r\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n"},
		{bom + "a\r\n", "a\n", "b\n", bom + "b\r\n"},
		{bom + "a", bom + "a", "b", bom + "b"},
		{"bb\nb", "\nb\n", "\nc\n", "bb\nc"},
		{"\xe9a\xff\r\r\nb\r", "a", "c", "\xe9c\xff\r\r\nb\r"},
		{"a", "a", "", ""},
	} {
		d := newFolder(t, "f", c[0])
		d.says(t, op{Tool: "edit_file", Path: "f", Old: c[1], New: c[2]}, false, "1 replacement")
		d.holds(t, "f", c[3])
	}
	d := newFolder(t, "f", "aa\r\na\n")
	d.says(t, op{Tool: "edit_file", Path: "f", Old: "a", New: "b\n", ReplaceAll: true}, false, "3 replacements, at lines 1, 2")
	d.holds(t, "f", "b\r\nb\r\n\r\nb\n\n")
}

func TestFailedEditHelpsAndChangesNothing(t *testing.T) {
	const content = "func f() {\n\treturn 1\n}\nxxx\n"
	d := newFolder(t, "f", content)
	for old, want := range map[string]string{
		"func f() {\n    return 1": `line 2 is` + "\n" + `  "\treturn 1"`, "2\t\treturn 1": "line numbers",
		"xx": "matches 2 times", "": "old is empty", "new": "the same", "absent": "read the file",
	} {
		d.says(t, op{Tool: "edit_file", Path: "f", Old: old, New: "new"}, true, want)
	}
	d.holds(t, "f", content)
	d.says(t, op{Tool: "edit_file", Path: "new/f", Old: "a", New: "b"}, true, "no such file")
	d.gives(t, op{Tool: "list_dir"}, "f\n")
}

func TestPreviewAndBase(t *testing.T) {
	d := newFolder(t)
	write := op{Tool: "write_file", Path: "a/f", Content: "x\n", Preview: true}
	res := d.do(t, write)
	if !strings.HasPrefix(res.Diff, "--- /dev/null\n+++ b/a/f\n") || !strings.HasSuffix(res.Diff, "+x\n") {
		t.Errorf("diff %q", res.Diff)
	}
	d.says(t, op{Tool: "list_dir"}, false, "nothing to list")
	write.Preview, write.Base = false, res.Base
	d.says(t, write, false, "Created")
	write.Content = "y\n"
	d.says(t, write, true, "changed while")
	d.holds(t, "a/f", "x\n")
}

func TestWriteIsInPlace(t *testing.T) {
	d := newFolder(t, "f", "old content")
	must(t, os.Link(d.at("f"), d.at("link")))
	must(t, os.Chtimes(d.at("f"), time.Time{}, time.Unix(1, 0)))
	d.says(t, op{Tool: "write_file", Path: "f", Content: "old content"}, false, "nothing changed")
	if info, err := os.Stat(d.at("f")); err != nil || info.ModTime().Unix() != 1 {
		t.Errorf("identical content touched the file: %v", err)
	}
	d.says(t, op{Tool: "write_file", Path: "f", Content: "new"}, false, "Wrote")
	d.holds(t, "link", "new")
}

func TestNoSpaceLosesNothing(t *testing.T) {
	d := newFolder(t, "f", "precious")
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	res := d.do(t, op{Tool: "write_file", Path: "f", Content: strings.Repeat("x", 2<<20)})
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	if !res.Failed || !strings.Contains(res.Text, "as it was") {
		t.Errorf("got %+v", res)
	}
	d.holds(t, "f", "precious")
}

func TestConcurrentEditsLoseNoUpdate(t *testing.T) {
	var before, after string
	for i := range 40 {
		before, after = before+fmt.Sprintf("<%d>\n", i), after+fmt.Sprintf("done %d\n", i)
	}
	padding := strings.Repeat("padding\n", 1<<15)
	d := newFolder(t, "f", before+padding)
	var edits sync.WaitGroup
	for i := range 40 {
		edits.Go(func() {
			d.says(t, op{Tool: "edit_file", Path: "f", Old: fmt.Sprintf("<%d>", i), New: fmt.Sprint("done ", i)}, false, "Edited")
		})
	}
	edits.Wait()
	d.holds(t, "f", after+padding)
}

func TestWaitForALockEnds(t *testing.T) {
	d := newFolder(t, "f", "a")
	f, err := os.Open(d.at("f"))
	must(t, err)
	defer f.Close()
	must(t, unix.Flock(int(f.Fd()), unix.LOCK_EX))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if res := Do(ctx, string(d), nil, d, op{Tool: "write_file", Path: "f", Content: "b"}); !res.Failed {
		t.Errorf("got %+v", res)
	}
	d.holds(t, "f", "a")
}
