package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

type op = wire.FileOp

const bom = "\uFEFF"

// folder is a Guard that hides .env files and protects .git.
type folder string

func (d folder) Open(path string) (*os.File, string, error) {
	resolved, err := filepath.EvalSymlinks(resolve(string(d), path))
	if err != nil {
		return nil, "", err
	}
	f, err := os.Open(resolved)
	return f, resolved, err
}

func (folder) Secret(path string, _ *unix.Stat_t) bool { return filepath.Base(path) == ".env" }

func (folder) MayWrite(path string) error {
	if strings.HasPrefix(path, ".git/") {
		return errors.New("protected")
	}
	return nil
}

func (folder) Judge(string, string) (bool, error) { return false, nil }

func (folder) Install(string, string, string) error { return errors.ErrUnsupported }

func (d folder) Write(path string, create bool, write func(*os.File) error) error {
	flags := os.O_RDWR
	if create {
		flags |= os.O_CREATE | os.O_EXCL
		if err := os.MkdirAll(filepath.Dir(d.at(path)), 0o700); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(d.at(path), flags, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	return write(f)
}

func (d folder) at(name string) string { return filepath.Join(string(d), name) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFolder takes names and contents in turn.
func newFolder(t *testing.T, files ...string) folder {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := folder(root)
	for i := 0; i < len(files); i += 2 {
		must(t, os.MkdirAll(filepath.Dir(d.at(files[i])), 0o700))
		must(t, os.WriteFile(d.at(files[i]), []byte(files[i+1]), 0o600))
	}
	return d
}

func (d folder) do(t testing.TB, o op) Result { return Do(t.Context(), string(d), nil, d, o) }

func (d folder) gives(t *testing.T, o op, want string) {
	t.Helper()
	if res := d.do(t, o); res.Failed || res.Text != want {
		t.Errorf("%+v:\n got %.600q\nwant %.600q", o, res.Text, want)
	}
}

func (d folder) says(t *testing.T, o op, failed bool, want string) {
	t.Helper()
	if res := d.do(t, o); res.Failed != failed || !strings.Contains(res.Text, want) {
		t.Errorf("%+v:\n got %.600q, failed %v\nwant %q", o, res.Text, res.Failed, want)
	}
}

func (d folder) holds(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(d.at(name)); err != nil || string(got) != want {
		t.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

func TestBadArguments(t *testing.T) {
	d := newFolder(t, "a/f", "x\n")
	for want, o := range map[string]op{
		"path is empty":    {Tool: "read_file"},
		"use list_dir":     {Tool: "read_file", Path: "a"},
		"use read_file":    {Tool: "list_dir", Path: "a/f"},
		"glob finds":       {Tool: "read_file", Path: "b"},
		"has 1 line":       {Tool: "read_file", Path: "a/f", Offset: 2},
		"negative":         {Tool: "read_file", Path: "a/f", Limit: -1},
		"NUL":              {Tool: "read_file", Path: "a\x00"},
		"RE2":              {Tool: "grep", Pattern: "f("},
		"one line at":      {Tool: "grep", Pattern: `a\nb`},
		"not a valid glob": {Tool: "glob", Pattern: "[a"},
		"names a folder":   {Tool: "write_file", Path: "b/"},
		"protected":        {Tool: "write_file", Path: ".git/config", Preview: true},
		"no file tool":     {Tool: "shell"},
	} {
		d.says(t, o, true, want)
	}
}

func TestRead(t *testing.T) {
	d := newFolder(t, "f", bom+"a\r\nb\xff\r\nc", "empty", "", "bin", "a\x00b", "long", strings.Repeat("é", 1<<20)+"\nend\n")
	d.gives(t, op{Tool: "read_file", Path: "f"}, "1\ta\n2\tb\uFFFD\n3\tc\n")
	d.gives(t, op{Tool: "read_file", Path: "f", Offset: 3, Limit: 1}, "3\tc\n")
	d.says(t, op{Tool: "read_file", Path: "f", Limit: 1}, false, "offset 2 for the rest")
	d.says(t, op{Tool: "read_file", Path: "empty"}, false, "empty")
	d.says(t, op{Tool: "read_file", Path: "bin"}, false, "bin is a binary file")
	d.says(t, op{Tool: "read_file", Path: "long"}, false, "bytes]\n2\tend\n[long lines are cut")
}

func TestCutOutputEndsInANote(t *testing.T) {
	files := []string{"big", strings.Repeat("match\n", 5000)}
	for i := range 600 {
		files = append(files, "d/"+count(i, "file"), "match\n")
	}
	d := newFolder(t, files...)
	for _, o := range []op{
		{Tool: "read_file", Path: "big"}, {Tool: "list_dir", Path: "d"}, {Tool: "list_tree"},
		{Tool: "glob", Pattern: "**"}, {Tool: "grep", Pattern: "match"}, {Tool: "grep", Pattern: "match", Path: "d"},
	} {
		o.MaxBytes = 1000
		if text := d.do(t, o).Text; len(text) > 1000 || !strings.HasSuffix(text, "]\n") || !strings.Contains(text, "the rest") {
			t.Errorf("%+v: %q", o, text)
		}
	}
}
