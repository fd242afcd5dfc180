// Package policy holds Cordon's decisions as pure functions: which tools a run
// has, what a shell command appears to do, and whether a call goes ahead, asks
// or is refused. It enforces nothing; the sandbox does.
package policy

import "slices"

// Tier says whether a run may change the workspace.
type Tier int

// The tiers. The zero value changes nothing.
const (
	ReadOnly Tier = iota
	Full
)

func (t Tier) String() string {
	if t == Full {
		return "full"
	}
	return "read-only"
}

// The tools that delegate. They belong to no tier, so no child has them.
const (
	RunAgent  = "run_agent"
	WaitAgent = "wait_agent"
	StopAgent = "stop_agent"
)

func delegation() Tools { return Tools{RunAgent, WaitAgent, StopAgent} }

// Tools is a set of tool names. Sets made by this package are in one canonical order.
type Tools []string

// TierTools returns the tools of a tier.
func TierTools(t Tier) Tools {
	tools := Tools{"read_file", "list_dir", "list_tree", "glob", "grep", "shell", "git_status", "git_diff", "git_log"}
	if t == Full {
		tools = append(tools, "write_file", "edit_file", "shell_bg", "shell_read", "shell_kill",
			"git_commit", "git_branch", "git_fetch", "git_push")
	}
	return tools
}

// Has reports whether the set holds name.
func (t Tools) Has(name string) bool { return slices.Contains(t, name) }

// Intersect returns the known tools that are in both sets. It is never nil.
func (t Tools) Intersect(other Tools) Tools {
	return slices.DeleteFunc(append(TierTools(Full), delegation()...), func(name string) bool {
		return !t.Has(name) || !other.Has(name)
	})
}

// Tier is Full if the set holds a tool that is there to make changes. A shell alone is read-only.
func (t Tools) Tier() Tier {
	if slices.ContainsFunc(t, func(tool string) bool { return editsFiles(tool) || changesGit(tool) || tool == "shell_bg" }) {
		return Full
	}
	return ReadOnly
}

func editsFiles(tool string) bool { return tool == "write_file" || tool == "edit_file" }

func changesGit(tool string) bool { return among("git_commit git_branch git_fetch git_push", tool) }
