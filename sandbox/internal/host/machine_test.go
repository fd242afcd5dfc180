package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// machine is a made-up home folder with a workspace at src/project. In every
// text given to it, "~" stands for that home folder.
type machine struct {
	*testing.T
	home string
}

func newMachine(t *testing.T, files ...string) machine {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := machine{t, home}
	m.add("src/project/README")
	m.add(files...)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m machine) expand(text string) string { return strings.ReplaceAll(text, "~", m.home) }

// add makes "name", "name*" (a program), "name: text" or "name -> target".
func (m machine) add(files ...string) {
	m.Helper()
	for _, file := range files {
		head, text, _ := strings.Cut(file, ": ")
		name, target, isLink := strings.Cut(head, " -> ")
		name, program := strings.CutSuffix(name, "*")
		path := filepath.Join(m.home, name)
		must(m.T, os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case isLink:
			must(m.T, os.Symlink(m.expand(target), path))
		case program:
			must(m.T, os.WriteFile(path, nil, 0o755))
		default:
			must(m.T, os.WriteFile(path, []byte(m.expand(text)), 0o644))
		}
	}
}

func (m machine) find(environ ...string) *Host {
	m.Helper()
	all := []string{"HOME=" + m.home}
	for _, pair := range environ {
		all = append(all, m.expand(pair))
	}
	h, err := Find(all, m.home+"/src/project")
	must(m.T, err)
	return h
}

// reads judges as the sandbox does: the nearest entry above a path decides.
func reads(h *Host, path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if slices.Contains(h.Closed, path) {
			return false
		}
		if slices.Contains(h.Read, path) {
			return true
		}
	}
	return false
}

func (m machine) want(h *Host, readable bool, names ...string) {
	m.Helper()
	for _, name := range names {
		name, _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ": ")
		if got := reads(h, filepath.Join(m.home, name)); got != readable {
			m.Errorf("%s: readable = %v, want %v", name, got, readable)
		}
	}
}

func newDirs(t *testing.T) Dirs {
	return Dirs{Home: t.TempDir(), Tmp: t.TempDir(), Cache: t.TempDir()}
}

func prepare(t *testing.T, h *Host, d Dirs, write bool) map[string]string {
	t.Helper()
	env, err := h.Prepare(d, write)
	must(t, err)
	return variables(env)
}
