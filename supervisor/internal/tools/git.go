package tools

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxCommits  = 1000
	maxMessage  = 64 << 10
	maxGitPaths = 1000
	maxGitName  = 250
)

// GitArgs holds the arguments that only the git tools have.
type GitArgs struct {
	Ref     string   `json:"ref"`
	Staged  bool     `json:"staged"`
	Message string   `json:"message"`
	Paths   []string `json:"paths"`
	All     bool     `json:"all"`
	Name    string   `json:"name"`
	Start   string   `json:"start"`
	Switch  bool     `json:"switch"`
	Delete  bool     `json:"delete"`
	Remote  string   `json:"remote"`
	Branch  string   `json:"branch"`
}

var (
	gitRef    = param{name: "ref", kind: text, about: "A branch, tag or commit, or a range such as main..HEAD."}
	gitPath   = param{name: "path", kind: text, about: "Only this file or folder. Not a pattern."}
	gitRemote = param{name: "remote", kind: text, about: "The name of a configured remote, never a URL. Default: origin."}
)

var gitCatalog = map[string]tool{
	"git_status": {about: "Show the current branch and the staged, changed and untracked files, in git's short format."},
	"git_diff": {
		about:  "Show changes to tracked files: the unstaged ones, or all since ref. Secret files are left out.",
		params: []param{gitRef, gitPath, {name: "staged", kind: boolean, about: "Show the staged changes instead."}},
	},
	"git_log": {
		about:  "List commits, newest first, with date, author and subject.",
		params: []param{gitRef, gitPath, {name: "limit", kind: integer, max: maxCommits, about: "How many commits. Default: 20."}},
	},
	"git_commit": {
		about: "Commit as the user. Without paths or all, it commits what is already staged. Secret files are never added.",
		params: []param{
			{name: "message", kind: text, required: true, about: "The commit message."},
			{name: "paths", kind: texts, about: "Commit only these files or folders, new files included."},
			{name: "all", kind: boolean, about: "Commit every change, new files included."},
		},
	},
	"git_branch": {
		about: "List the branches, or with a name create, switch to or delete one.",
		params: []param{
			{name: "name", kind: text, about: "The branch. Leave it out to list."},
			{name: "start", kind: text, about: "Where a new branch starts. Default: HEAD."},
			{name: "switch", kind: boolean, about: "Switch to the branch, creating it if need be."},
			{name: "delete", kind: boolean, about: "Delete the branch, if it is merged."},
		},
	},
	"git_fetch": {
		about:  "Update the remote-tracking branches with the user's credentials. It merges nothing. Git in the shell cannot do this.",
		params: []param{gitRemote, {name: "branch", kind: text, about: "Only this branch. Default: all branches and tags."}},
	},
	"git_push": {
		about:  "Push a branch to the same name on a remote with the user's credentials, never by force. Git in the shell cannot do this.",
		params: []param{gitRemote, {name: "branch", kind: text, about: "The local branch. Default: the current one."}},
	},
}

var (
	// notName matches what git forbids in a ref's name, and what would make it an option or a refspec.
	notName = regexp.MustCompile(`^[-+./]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$|^(@|HEAD)$|^refs/`)
	// notRevision matches a colon too, since REV:PATH names a file's contents.
	notRevision = regexp.MustCompile(`^-|[\x00-\x20\x7f:]`)
)

// CheckGit refuses the arguments of a git tool that git could take for anything but a name.
func (a Args) CheckGit() error {
	for _, name := range []string{a.Name, a.Remote, a.Branch} {
		if len(name) > maxGitName || notName.MatchString(name) {
			return fmt.Errorf("%.80q is not the plain name of a branch or a remote, such as main or origin", name)
		}
	}
	for _, revision := range []string{a.Ref, a.Start} {
		if len(revision) > 2*maxGitName || notRevision.MatchString(revision) {
			return fmt.Errorf("%.80q is not a branch, tag, commit or range", revision)
		}
	}
	switch {
	case strings.ContainsRune(a.Message+strings.Join(a.Paths, ""), 0):
		return errors.New("a message or a path cannot contain a NUL character")
	case len(a.Message) > maxMessage:
		return fmt.Errorf("the message has %d bytes and the limit is %d", len(a.Message), maxMessage)
	case len(a.Paths) > maxGitPaths || slices.Contains(a.Paths, ""):
		return fmt.Errorf(`"paths" takes up to %d files or folders, none of them empty`, maxGitPaths)
	case a.All && len(a.Paths) > 0:
		return errors.New(`give "paths" or "all", not both`)
	case a.Name == "" && (a.Switch || a.Delete || a.Start != ""):
		return errors.New(`"name" is missing`)
	case a.Delete && (a.Switch || a.Start != ""):
		return errors.New(`"delete" cannot go with "switch" or "start"`)
	}
	return nil
}

// GitCommand returns the command line that a call of a git tool stands for, or "" for another tool.
// It is for rules and approvals, and is never run.
func (a Args) GitCommand(tool string) string {
	if _, ok := gitCatalog[tool]; !ok {
		return ""
	}
	line := "git"
	for _, word := range a.gitWords(strings.TrimPrefix(tool, "git_")) {
		if word != "" {
			quoted, _ := syntax.Quote(word, syntax.LangBash) // It fails only for NUL, which CheckGit refuses.
			line += " " + quoted
		}
	}
	return line
}

func (a Args) gitWords(verb string) []string {
	when := func(on bool, word string) string {
		if on {
			return word
		}
		return ""
	}
	switch {
	case verb == "commit":
		return append([]string{verb, when(a.All, "--all"), "-m", a.Message, when(len(a.Paths) > 0, "--")}, a.Paths...)
	case verb == "branch" && a.Switch:
		return []string{"switch", when(a.Start != "", "-c"), a.Name, a.Start}
	case verb == "branch":
		return []string{verb, when(a.Name == "", "--list"), when(a.Delete, "-d"), a.Name, a.Start}
	case verb == "fetch", verb == "push":
		return []string{verb, cmp.Or(a.Remote, "origin"), a.Branch}
	}
	return []string{verb, when(a.Staged, "--staged"), a.Ref, when(a.Path != "", "--"), a.Path}
}
