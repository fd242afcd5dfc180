package policy

import (
	"slices"
	"strings"
)

// toolConfig names the files and folders from which agents and editors take
// programs to run or rights to grant.
var toolConfig = []string{
	".cordon", ".visvoai", ".claude", ".claude.json", ".codex", ".gemini", ".opencode", "opencode.json",
	"opencode.jsonc", ".cursor", ".windsurf", ".continue", ".crush.json", ".aider.conf.yml", ".mcp.json",
	".vscode", ".idea", ".zed", ".devcontainer", ".devcontainer.json",
}

// dependencyFolders hold other people's packages, which ship such files too.
var dependencyFolders = []string{
	"node_modules", "bower_components", ".pnpm-store", "vendor", "site-packages", "dist-packages",
}

// gitControls are the entries of a git folder that name programs or other repositories.
var gitControls = []string{"config", "config.worktree", "hooks", "commondir", "gitdir"}

// Within reports whether path is dir or lies below it. Both must be clean, and no link is followed.
// An empty dir holds nothing, so that a folder that was never set grants nothing. A caller that
// refuses what lies within dir must therefore have one.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Innermost returns the longest of dirs that path is Within, or "".
func Innermost(path string, dirs []string) (found string) {
	for _, dir := range dirs {
		if len(dir) > len(found) && Within(path, dir) {
			found = dir
		}
	}
	return found
}

// Protected says why no run may create, change or remove a path, given
// relative to the workspace, or returns "". Letter case is ignored, since some
// file systems ignore it.
func Protected(path string) string {
	dependency := false
	names := strings.Split(strings.ToLower(path), "/")
	for i, name := range names {
		switch {
		case name == ".git" && controlsGit(names[i+1:]), name == ".gitmodules", name == ".gitconfig":
			return "git's configuration, hooks and pointers are protected; a new repository can be made in $TMPDIR"
		case !dependency && (slices.Contains(toolConfig, name) || strings.HasSuffix(name, ".code-workspace")):
			return "agent, MCP and editor configuration is protected; only the user can change it"
		}
		dependency = dependency || slices.Contains(dependencyFolders, name)
	}
	return ""
}

// GitControl reports whether an entry of this name is protected directly inside a git folder.
func GitControl(name string) bool { return slices.Contains(gitControls, strings.ToLower(name)) }

// controlsGit judges a path inside a git folder; an empty one is the folder itself.
func controlsGit(names []string) bool {
	switch {
	case len(names) == 0, slices.Contains(gitControls, names[0]):
		return true
	case names[0] == "objects":
		return len(names) == 3 && names[1] == "info" && strings.HasSuffix(names[2], "alternates")
	case names[0] == "worktrees":
		return len(names) > 2 && controlsGit(names[2:])
	case names[0] == "modules":
		// A submodule's name can hold slashes, so its git folder may start at any depth.
		for i := 2; i < len(names) && !isRef(names[i:]); i++ {
			if names[i] != "modules" && controlsGit(names[i:]) {
				return true
			}
		}
	}
	return false
}

// isRef keeps from protection the branches and tags that are called "config" or "hooks".
func isRef(names []string) bool {
	return len(names) > 1 && names[0] == "refs" && slices.Contains([]string{"heads", "tags", "remotes"}, names[1])
}
