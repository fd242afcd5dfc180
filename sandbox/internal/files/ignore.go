package files

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/policy/gitignore"
	"golang.org/x/sys/unix"
)

const maxIgnoreFile = 4 << 20

// ignores are the rules in force in one folder. As in ripgrep, .ignore files override git's.
type ignores struct {
	git, plain *gitignore.Rules
	off        bool // inside an ignored folder that was named outright
}

// hides takes an absolute path, split at slashes.
func (ig ignores) hides(path []string, dir bool) bool {
	ignored, decided := ig.plain.Decide(path, dir)
	if !decided {
		ignored, _ = ig.git.Decide(path, dir)
	}
	return ignored
}

func names(abs string) []string {
	return strings.FieldsFunc(abs, func(r rune) bool { return r == '/' })
}

// enter adds the rules that a folder holds.
func (c *call) enter(ig ignores, dir int, abs string) ignores {
	if ig.off {
		return ig
	}
	depth := len(names(abs))
	var st unix.Stat_t
	if unix.Fstatat(dir, ".git", &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
		// An outer repository's rules do not reach into this one.
		ig.git = nil
		for _, file := range c.userIgnores {
			ig.git = ig.git.With(c.readPath(file), depth)
		}
		ig.git = ig.git.With(c.excludes(dir, abs), depth)
	}
	ig.git = ig.git.With(readAt(dir, ".gitignore"), depth)
	ig.plain = ig.plain.With(readAt(dir, ".ignore"), depth)
	return ig
}

// excludes reads info/exclude, which a submodule or a linked worktree keeps elsewhere.
func (c *call) excludes(dir int, abs string) string {
	gitDir := filepath.Join(abs, ".git")
	if target, ok := strings.CutPrefix(readAt(dir, ".git"), "gitdir:"); ok {
		gitDir = resolve(abs, strings.TrimSpace(target))
		gitDir = resolve(gitDir, strings.TrimSpace(c.readPath(filepath.Join(gitDir, "commondir"))))
	}
	return c.readPath(filepath.Join(gitDir, "info", "exclude"))
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// inherited returns the rules that the folders from the workspace down impose on start.
func (c *call) inherited(start string) (ig ignores) {
	below, inside := strings.CutPrefix(start, c.workspace+"/")
	if !inside {
		return ig
	}
	abs := c.workspace
	for _, name := range names(below) {
		if dir, err := c.open(abs); err == nil {
			ig = c.enter(ig, int(dir.Fd()), abs)
			_ = dir.Close()
		}
		if abs += "/" + name; ig.hides(names(abs), true) {
			return ignores{off: true}
		}
	}
	return ig
}

// readAt and readPath treat an ignore file that cannot be read as empty, as git does.
func readAt(dir int, name string) string {
	var st unix.Stat_t
	if unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return ""
	}
	fd, err := openRegular(dir, name, &st)
	if err != nil {
		return ""
	}
	return readSmall(os.NewFile(uintptr(fd), name))
}

func (c *call) readPath(path string) string {
	f, err := c.openFile(path)
	if err != nil {
		return ""
	}
	return readSmall(f.File)
}

func readSmall(f *os.File) string {
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxIgnoreFile))
	if len(data) == maxIgnoreFile { // half a rule could hide the wrong files
		for len(data) > 0 && data[len(data)-1] != '\n' {
			data = data[:len(data)-1]
		}
	}
	return string(data)
}
