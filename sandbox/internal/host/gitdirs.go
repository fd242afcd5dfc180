package host

import (
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/policy"
)

// findGitDirs follows a .git file. The repository can write anything there, so
// it counts only if the folder that it names points back to this workspace.
func (f *finder) findGitDirs() {
	dotGit := filepath.Join(f.workspace, ".git")
	f.gitDir = dotGit
	pointer, ok := strings.CutPrefix(readFile(dotGit), "gitdir: ")
	if !ok {
		return
	}
	dir := f.resolve(relativeTo(f.workspace, pointer))
	if dir == "" || !exists(filepath.Join(dir, "HEAD")) {
		return
	}
	// The common folder follows from the layout, not from the commondir file,
	// which lies where a writer works.
	common := filepath.Dir(filepath.Dir(dir))
	back := relativeTo(dir, readFile(filepath.Join(dir, "gitdir")))
	switch {
	case filepath.Base(filepath.Dir(dir)) == "worktrees" && filepath.Base(back) == ".git" &&
		f.isWorkspace(filepath.Dir(back)) && f.isRepository(common):
		f.gitDir, f.GitDirs = dir, []string{dir, common}
	case f.isWorkspace(relativeTo(dir, coreWorktree(dir))) && f.isRepository(dir):
		f.gitDir, f.GitDirs = dir, []string{dir}
	}
}

// isWorkspace follows links only as far as the workspace's own name.
func (f *finder) isWorkspace(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	return err == nil && real == f.workspace && f.resolve(filepath.Dir(path)) != ""
}

func (f *finder) isRepository(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) &&
		policy.Innermost(f.Home, []string{dir}) == ""
}

func relativeTo(dir, path string) string {
	if path = strings.TrimRight(path, "\r\n"); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func coreWorktree(gitDir string) string {
	worktree := ""
	// A sparse checkout moves the setting to the second file.
	for _, name := range []string{"config", "config.worktree"} {
		settings, _ := parseGitConfig(readFile(filepath.Join(gitDir, name)))
		for _, s := range settings {
			if s.name() == "core.worktree" {
				worktree = s.value
			}
		}
	}
	return worktree
}
