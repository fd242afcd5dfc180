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
		s.pinConfig(configs[i], i < 2 && s.namedAs(configs[i], policy.GitConfig))
		text := s.read(os.OpenFile, configs[i])
		// Git must be able to read its configuration, but a token there can be masked.
		if found := credential.InSettings(text); found != nil {
			s.mask(strings.TrimPrefix(filepath.Clean(configs[i]), s.root+"/"), found)
		}
		hooks, includes := host.GitPointers(text)
		for _, path := range hooks {
			hookDirs = append(hookDirs, from(worktree, path))
			s.noteRelativeHooks(path)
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
		s.pinConfig(file, false)
	}
	for _, dir := range s.userHooks {
		if filepath.IsAbs(dir) {
			s.pinHooks(dir)
		}
		s.noteRelativeHooks(dir)
	}
}

// noteRelativeHooks tells the gate of a folder that would hold the hooks of a new repository or worktree too.
func (s *scanner) noteRelativeHooks(dir string) {
	if dir != "" && !filepath.IsAbs(dir) && policy.ConfigKindOf(filepath.Clean(dir)) != policy.Hook {
		s.RelativeHooks = append(s.RelativeHooks, filepath.Clean(dir))
	}
}

// namedAs reports whether the gate takes a path for this kind of configuration by its name.
func (s *scanner) namedAs(path string, kind policy.ConfigKind) bool {
	path = filepath.Clean(path)
	if dir := policy.Innermost(path, s.gitDirs); dir != "" {
		path = ".git" + path[len(dir):]
	}
	return policy.ConfigKindOf(strings.TrimPrefix(path, s.root+"/")) == kind
}

func (s *scanner) pinHooks(dir string) {
	s.pinConfig(dir, s.namedAs(dir, policy.Hook))
	hooks, _ := os.ReadDir(dir) // there may be none
	for _, hook := range hooks {
		if hook.Type() == os.ModeSymlink {
			s.pinConfig(dir+"/"+hook.Name(), false)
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
func (s *scanner) pin(path string) { s.Pinned = append(s.Pinned, s.inside(route(path))...) }

// pinConfig does the same for configuration. A path that the gate knows by its name needs that only
// if there is a link on the way; a pin would keep it from changes that are harmless.
func (s *scanner) pinConfig(path string, named bool) {
	if stops := route(path); !named || len(stops) > 1 {
		s.PinnedConfig = append(s.PinnedConfig, s.inside(stops)...)
	}
}

// route returns each link on the way along a path, and then where it ends.
func route(path string) (stops []string) {
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 && len(stops) <= maxLinks {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		text, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if stops = append(stops, next); filepath.IsAbs(text) {
			at = "/"
		}
		rest = append(strings.Split(text, "/"), rest...)
	}
	return append(stops, at)
}

func (s *scanner) inside(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		beneath := func(dir string) bool { return path != dir && policy.Within(path, dir) }
		return !beneath(s.root) && !slices.ContainsFunc(s.gitDirs, beneath)
	})
}
