package agents

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Limits on one agents folder, with all that lies below it.
const (
	maxFolderEntries = 10_000
	maxFolderBytes   = 64 << 20
	maxFolderDepth   = 16
)

const fileFix = "make it a regular Markdown file that you can read, inside the project if it is the project's"

// finder reads the definitions of one layer.
type finder struct {
	project *os.Root
	// confined refuses whatever lies outside the project.
	confined     bool
	seen         map[string]bool
	names, bytes int
	entries      []Entry
}

// open returns what path leads to, its real path, and whether that lies in the project.
func (w *finder) open(path string) (f *os.File, target string, inProject bool, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		return nil, "", false, err
	}
	rel, err := filepath.Rel(w.project.Name(), target)
	inProject = err == nil && filepath.IsLocal(rel)
	if w.confined && !inProject {
		return nil, "", false, errors.New("it is a link that leaves the project")
	}
	// Opening a device can have an effect, and opening a FIFO blocks.
	if info, err := os.Stat(target); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, "", false, errors.New("it is not a regular file")
	}
	const flags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY
	if inProject {
		f, err = w.project.OpenFile(rel, flags, 0) // holds even if a link was swapped in since
	} else {
		f, err = os.OpenFile(target, flags, 0)
	}
	return f, target, inProject, err
}

func (w *finder) folder(path string, depth int) {
	f, target, _, err := w.open(path)
	if err != nil {
		if _, missing := os.Lstat(path); missing == nil || errors.Is(missing, fs.ErrPermission) {
			w.entries = append(w.entries, failed(path, err))
		}
		return
	}
	defer f.Close()
	if w.seen[target] {
		return
	}
	w.seen[target] = true
	names, err := f.Readdirnames(maxFolderEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		w.entries = append(w.entries, failed(path, err))
		return
	}
	if w.names+len(names) > maxFolderEntries || depth > maxFolderDepth {
		w.entries = append(w.entries, unreadable(path,
			fmt.Sprintf("not read: the limit is %d entries and %d levels", maxFolderEntries, maxFolderDepth), "keep only definitions here"))
		return
	}
	w.names += len(names)
	slices.Sort(names)
	for _, name := range names {
		w.visit(filepath.Join(path, name), depth+1)
	}
}

func (w *finder) visit(path string, depth int) {
	switch info, err := os.Stat(path); {
	case strings.HasPrefix(filepath.Base(path), "."):
	case err == nil && info.IsDir():
		w.folder(path, depth)
	case isMarkdown(path):
		entry := w.file(path)
		if !inList("readme agents claude gemini license changelog contributing", strings.ToLower(stem(path))) ||
			strings.HasPrefix(strings.TrimSpace(entry.Text), "---") {
			w.entries = append(w.entries, entry)
		}
	}
}

func (w *finder) file(path string) Entry {
	if w.bytes > maxFolderBytes {
		return unreadable(path, fmt.Sprintf("not read: the folder is over the limit of %d MiB", maxFolderBytes>>20), "keep only definitions here")
	}
	f, target, inProject, err := w.open(path)
	if err != nil {
		return failed(path, err)
	}
	defer f.Close()
	// A link to .env would put its secrets in a prompt.
	if inProject && isMarkdown(path) && !isMarkdown(target) {
		return unreadable(path, "it is a link to a file that is not Markdown", fileFix)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return failed(path, err)
	}
	if len(data) > maxFileBytes {
		return unreadable(path, fmt.Sprintf("it is over the limit of %d MiB", maxFileBytes>>20), "shorten it, and let the agent read long material from files")
	}
	w.bytes += len(data)
	// A file of the user's that is a link into the project is the repository's to change.
	return parse(path, data, inProject)
}

func isMarkdown(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

func failed(path string, err error) Entry {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return unreadable(path, err.Error(), fileFix)
}
