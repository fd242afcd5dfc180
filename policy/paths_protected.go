package policy

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// agentConfig names the files and folders from which agents take programs to run or rights to grant.
var agentConfig = []string{
	".cordon", ".visvoai", ".claude", ".claude.json", ".codex", ".gemini", ".opencode", "opencode.json",
	"opencode.jsonc", ".cursor", ".windsurf", ".continue", ".crush.json", ".aider.conf.yml", ".mcp.json",
}

// editorConfig does the same for editors.
var editorConfig = []string{".vscode", ".idea", ".zed", ".devcontainer", ".devcontainer.json"}

// inertEditorFiles lists the files from which an editor takes no program, whatever they hold.
var inertEditorFiles = strings.Fields(`
	.vscode/extensions.json .vscode/*.code-snippets .vscode/.gitignore .vscode/readme.md
	.idea/.gitignore .idea/.name .idea/codestyles/*.xml .idea/dictionaries/*.xml .idea/encodings.xml`)

// temporaryNames are those under which sed and others write a file that they then rename. No editor reads them.
var temporaryNames = []string{"sed??????", "*.tmp", "*.tmp.[0-9]*", "*.json.[0-9]*", "*.json.bak", "*.json~"}

// dependencyFolders hold other people's packages, which ship such files too.
var dependencyFolders = []string{
	"node_modules", "bower_components", ".pnpm-store", "vendor", "site-packages", "dist-packages",
}

// gitControls are the entries of a git folder that name programs or other repositories.
var gitControls = map[string]ConfigKind{
	"config": GitConfig, "config.worktree": GitConfig, "hooks": Hook, "commondir": GitPointer, "gitdir": GitPointer,
}

// ConfigKind says what a path is to git or an editor, and so which changes to it are harmless.
type ConfigKind int

// The kinds.
const (
	// OtherConfig has no harmless contents. It is first, so that a forgotten case grants nothing.
	OtherConfig ConfigKind = iota
	// NoConfig is an ordinary path.
	NoConfig
	// Inert lies among configuration, and is harmless for as long as it is a regular file.
	Inert
	// Hook is a folder of hooks, or lies in one.
	Hook
	// DotGit is a git folder, or the file that points to one.
	DotGit
	GitConfig
	GitModules
	// GitPointer is a file in a git folder that names other folders.
	GitPointer
	// EditorSettings is JSON, in which some keys are harmless.
	EditorSettings
	// EditorFile is any other file or folder of an editor's.
	EditorFile
)

// folded drops a path's letter case, since some file systems ignore that. It copies nothing for a path in lower case.
func folded(path string) string {
	return strings.Map(func(c rune) rune { return unicode.ToLower(unicode.ToUpper(c)) }, path)
}

// Protected says why no run may create, change or remove a path, given relative to the workspace, or returns "".
func Protected(path string) string {
	for name := range strings.SplitSeq(folded(path), "/") {
		if slices.Contains(dependencyFolders, name) {
			return ""
		}
		if slices.Contains(agentConfig, name) {
			return "agent and MCP configuration is protected; only the user can change it"
		}
	}
	return ""
}

// ConfigKindOf classifies a path, given relative to the workspace, by its names alone.
func ConfigKindOf(path string) ConfigKind {
	dependency := false
	names := strings.Split(folded(path), "/")
	for i, name := range names {
		kind, below := NoConfig, names[i+1:]
		switch {
		case name == ".git" && len(below) == 0:
			kind = DotGit
		case name == ".git":
			kind = kindInGitFolder(below)
		case name == ".gitmodules":
			kind = fileKind(GitModules, below)
		case name == ".gitconfig":
			kind = fileKind(GitConfig, below)
		case !dependency && (slices.Contains(editorConfig, name) || strings.HasSuffix(name, ".code-workspace")):
			kind = editorKind(names[i:])
		}
		if kind != NoConfig {
			return kind
		}
		dependency = dependency || slices.Contains(dependencyFolders, name)
	}
	return NoConfig
}

// fileKind is for a name that should be a file, and so have nothing below it.
func fileKind(kind ConfigKind, below []string) ConfigKind {
	if len(below) > 0 {
		return OtherConfig
	}
	return kind
}

func editorKind(names []string) ConfigKind {
	switch file := path.Join(names...); {
	case file == ".vscode/settings.json", file == ".zed/settings.json":
		return EditorSettings
	case MatchesGlob(inertEditorFiles, file), len(names) == 2 && MatchesGlob(temporaryNames, names[1]):
		return Inert
	}
	return EditorFile
}

// MatchesGlob reports whether a name matches one of some patterns of path.Match. A malformed one matches nothing.
func MatchesGlob(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// GitControl reports whether an entry of this name, directly inside a git folder, names programs or other repositories.
func GitControl(name string) bool {
	_, found := gitControls[folded(name)]
	return found
}

func kindInGitFolder(names []string) ConfigKind {
	switch kind, control := gitControls[names[0]]; {
	case kind == Hook && len(names) == 2 && MatchesGlob([]string{"*.sample", "sed??????"}, names[1]):
		return Inert
	case kind == Hook:
		return Hook
	case control:
		return fileKind(kind, names[1:])
	case names[0] == "objects" && len(names) == 3 && names[1] == "info" && strings.HasSuffix(names[2], "alternates"):
		return GitPointer
	case (names[0] == "remotes" || names[0] == "branches") && len(names) == 2:
		return OtherConfig // Git's older ways to define a remote.
	case names[0] == "worktrees" && len(names) > 2:
		return kindInGitFolder(names[2:])
	case names[0] == "modules":
		// A submodule's name can hold slashes, so its git folder may start at any depth.
		for i := 2; i < len(names) && !isRef(names[i:]); i++ {
			if names[i] == "modules" {
				continue
			}
			if kind := kindInGitFolder(names[i:]); kind != NoConfig {
				return kind
			}
		}
	}
	return NoConfig
}

// isRef keeps from protection the branches and tags that are called "config" or "hooks".
func isRef(names []string) bool {
	return len(names) > 1 && names[0] == "refs" && slices.Contains([]string{"heads", "tags", "remotes"}, names[1])
}
