package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/text"
)

const (
	maxLinks     = 40      // the kernel's own limit
	maxFileBytes = 1 << 20 // for any configuration or pointer file
)

// InKernelFolder reports whether a path lies in /proc, /sys or /dev.
func InKernelFolder(path string) bool {
	return policy.Innermost(path, []string{"/proc", "/sys", "/dev"}) != ""
}

// RealPath returns a path as absolute and without links.
func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// resolve returns the real path, or "" if the path is relative or missing, or
// if any step towards it enters the workspace, where the repository would
// choose the rest of the way.
func (f *finder) resolve(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	links := 0
	return f.walk("/", path, &links)
}

func (f *finder) walk(at, path string, links *int) string {
	if filepath.IsAbs(path) {
		at = "/"
	}
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(at, name)
		real, known := f.real[next]
		if !known {
			real = f.step(next, links)
			f.real[next] = real
		}
		if at = real; at == "" {
			break
		}
	}
	return at
}

// step resolves a path whose folder is already real.
func (f *finder) step(path string, links *int) string {
	if policy.Within(path, f.workspace) {
		return ""
	}
	target, err := os.Readlink(path)
	if err == nil && *links < maxLinks {
		*links++
		f.Links[path] = target
		return f.walk(filepath.Dir(path), target, links)
	}
	if errors.Is(err, syscall.EINVAL) { // present, and no link
		return path
	}
	return ""
}

// open grants a path, unless it is too general or is reached through the
// workspace. It returns the real path if that is now readable, and otherwise "".
func (f *finder) open(path string) string {
	real := f.resolve(path)
	switch {
	case real == "" || f.readable(real):
		return real
	case f.general(real) || f.private(real):
		return ""
	}
	f.Read = append(f.Read, real)
	return real
}

// readable reports whether a grant covers a real path. One that holds a home
// folder does not cover what is in it.
func (f *finder) readable(real string) bool {
	return slices.ContainsFunc(f.Read, func(dir string) bool {
		return policy.Within(real, dir) && !slices.ContainsFunc(f.homes, func(home string) bool {
			return policy.Within(real, home) && policy.Within(home, dir)
		})
	})
}

// shut keeps a path unreadable, if it exists. A link is left alone: its target
// is judged where it lies, and may be something that everyone needs.
func (f *finder) shut(path string) {
	if f.resolve(path) == path {
		f.Closed = append(f.Closed, path)
	}
}

// under joins a folder and a name. An unknown folder stays unknown.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// entries lists a folder; one that cannot be read has nothing to offer.
func entries(dir string) []os.DirEntry {
	list, _ := os.ReadDir(dir)
	return list
}

// matches returns the names below a folder that exist and match one of the patterns.
func matches(dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // it fails only for a bad pattern, which a test rules out
		names = append(names, found...)
	}
	return names
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readFile returns a small regular file's text, or "". It follows no link in
// the last name and never waits on a FIFO.
func readFile(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil || len(data) > maxFileBytes {
		return ""
	}
	return text.Decode(data)
}

// settings reads a file of "key = value" lines that lies outside the workspace.
func (f *finder) settings(path string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(readFile(f.resolve(path))) {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}

func (f *finder) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && f.Home != "" {
		return f.Home + "/" + rest
	}
	return path
}
