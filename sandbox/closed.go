package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/host"
)

// everyCommand lists what any command can read in /dev, and /proc, where links mean something else to each process.
var everyCommand = strings.Fields(`/proc /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty
	/dev/shm /dev/fd /dev/stdin /dev/stdout /dev/stderr`)

// Closed reports whether a path, absolute or relative to the workspace, is a
// hidden secret or lies outside all that the box may read. It goes by the
// rules, so it is fit for a hint and no proof that a read was denied.
func (b *Box) Closed(path string) bool {
	if <-b.started; b.unavailable != nil {
		return true
	}
	s, w := b.setup, b.spec.Workspace
	if !filepath.IsAbs(path) {
		path = w.root + "/" + path
	}
	if innermost(filepath.Clean(path), everyCommand) != "" {
		return false
	}
	real := follow(path).real
	if policy.Within(real, w.root) {
		if secrets, _ := w.secretPaths(); host.WithinAny(real, secrets) {
			return true
		}
	}
	open := slices.Concat(s.Read, s.GitDirs, s.Reader.Own, everyCommand, []string{s.Workspace, s.Scratch})
	if s.Writer != nil {
		open = slices.Concat(open, s.Writer.Own, s.Writer.Granted)
	}
	return len(innermost(real, open)) <= len(innermost(real, s.Closed))
}

func (w *Workspace) secretPaths() ([]string, error) {
	found, err := w.scan()
	if err != nil {
		return nil, err
	}
	return found.Secrets, nil
}

// Hides reports whether the last search for secrets hid a file, given as SecretFiles names it.
func (w *Workspace) Hides(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.found == nil {
		return false
	}
	_, hidden := slices.BinarySearch(w.found.Secrets, filepath.Join(w.root, path))
	return hidden
}
