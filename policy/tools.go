// Package policy holds Cordon's decisions as pure functions: which tools a run
// has, what a shell command appears to do, and whether a call goes ahead, asks
// or is refused. It enforces nothing; the sandbox does.
package policy

import (
	"fmt"
	"slices"
)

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

// Mode says what happens to a call that would change the workspace.
type Mode int

// The modes: ModeAsk pauses for approval, ModeAuto goes through.
const (
	ModeAsk Mode = iota
	ModeAuto
)

// ParseMode reads a mode's name.
func ParseMode(name string) (Mode, error) {
	for _, m := range []Mode{ModeAsk, ModeAuto} {
		if name == m.String() {
			return m, nil
		}
	}
	return ModeAsk, fmt.Errorf("unknown mode %q: use ask or auto", name)
}

func (m Mode) String() string {
	if m == ModeAuto {
		return "auto"
	}
	return "ask"
}

// RunAgent names the tool that delegates. It belongs to no tier, so no child has it.
const RunAgent = "run_agent"

// Tools is a set of tool names. Sets made by this package are in one canonical order.
type Tools []string

// TierTools returns the tools of a tier.
func TierTools(t Tier) Tools {
	tools := Tools{"read_file", "list_dir", "list_tree", "glob", "grep", "shell"}
	if t == Full {
		tools = append(tools, "write_file", "edit_file")
	}
	return tools
}

// Has reports whether the set holds name.
func (t Tools) Has(name string) bool { return slices.Contains(t, name) }

// Intersect returns the known tools that are in both sets. It is never nil.
func (t Tools) Intersect(other Tools) Tools {
	return slices.DeleteFunc(append(TierTools(Full), RunAgent), func(name string) bool {
		return !t.Has(name) || !other.Has(name)
	})
}

// Tier is Full if the set holds a tool that edits files. A shell alone is read-only.
func (t Tools) Tier() Tier {
	if slices.ContainsFunc(t, editsFiles) {
		return Full
	}
	return ReadOnly
}

func editsFiles(tool string) bool { return tool == "write_file" || tool == "edit_file" }
