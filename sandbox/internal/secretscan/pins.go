package secretscan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/credential"
	"github.com/cordon/cordon/sandbox/internal/host"
)

const (
	// maxLinks is the kernel's bound on the links in one path.
	maxLinks = 40
	// maxConfigs bounds the files that one git configuration can include.
	maxConfigs = 32
)

// readGitDir pins the hooks and configuration of a git folder, wherever they really lie.
func (s *scanner) readGitDir(dir, worktree string) {
	hookDirs := []string{filepath.Join(dir, "hooks")}
	configs := []string{filepath.Join(dir, "config"), filepath.Join(dir, "config.worktree")}
	for i := 0; i < min(len(configs), maxConfigs); i++ {
		s.pin(configs[i])
		text := s.read(os.OpenFile, configs[i])
		// Git must be able to read its configuration, but a token there can be masked.
		if found := credential.InSettings(text); found != nil {
			s.mask(strings.TrimPrefix(filepath.Clean(configs[i]), s.root+"/"), found)
		}
		hooks, includes := host.GitPointers(text)
		for _, path := range hooks {
			hookDirs = append(hookDirs, from(worktree, path))
		}
		for _, path := range includes {
			configs = append(configs, from(filepath.Dir(configs[i]), path))
		}
	}
	for _, path := range s.userHooks {
		if !filepath.IsAbs(path) {
			hookDirs = append(hookDirs, from(worktree, path))
		}
	}
	for _, hookDir := range hookDirs {
		s.pinHooks(hookDir)
	}
}

// pinUserGit pins what the user's git would read or run in any repository.
func (s *scanner) pinUserGit() {
	for _, file := range s.userConfigs {
		s.pin(file)
	}
	for _, dir := range s.userHooks {
		if filepath.IsAbs(dir) {
			s.pinHooks(dir)
		}
	}
}

func (s *scanner) pinHooks(dir string) {
	s.pin(dir)
	hooks, _ := os.ReadDir(dir) // there may be none
	for _, hook := range hooks {
		if hook.Type() == os.ModeSymlink {
			s.pin(dir + "/" + hook.Name())
		}
	}
}

// readGitFile follows a submodule's pointer to its git folder.
func (s *scanner) readGitFile(path string) {
	worktree := filepath.Dir(filepath.Join(s.root, path))
	if dir, ok := strings.CutPrefix(strings.TrimSpace(s.read(s.files.OpenFile, path)), "gitdir: "); ok {
		s.readGitDir(from(worktree, dir), worktree)
	}
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// pin protects where a path leads, present or not, and each link on the way.
func (s *scanner) pin(path string) {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		text, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		s.pinInside(next)
		if links++; filepath.IsAbs(text) {
			at = "/"
		}
		rest = append(strings.Split(text, "/"), rest...)
	}
	s.pinInside(at)
}

func (s *scanner) pinInside(path string) {
	beneath := func(dir string) bool { return path != dir && policy.Within(path, dir) }
	if beneath(s.root) || slices.ContainsFunc(s.gitDirs, beneath) {
		s.Pinned = append(s.Pinned, path)
	}
}
