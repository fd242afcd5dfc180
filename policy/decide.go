package policy

import (
	"fmt"
	"strings"
)

// Class is what a shell command appears to do. It chooses a sandbox and saves
// prompts; it is never the boundary.
type Class int

// The classes.
const (
	Unknown Class = iota // builds, interpreters, and whatever cannot be told from the text
	Read                 // every part is known to only read
	Write                // some part plainly changes files outside scratch space
)

func (c Class) String() string {
	switch c {
	case Read:
		return "read"
	case Write:
		return "write"
	default:
		return "unknown"
	}
}

// Verdict is whether a call goes ahead.
type Verdict int

// The verdicts.
const (
	Deny Verdict = iota // first, so that a forgotten case grants nothing
	Ask
	Allow
)

func (v Verdict) String() string {
	switch v {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "deny"
	}
}

// Call is a tool call, as far as a decision depends on it.
type Call struct {
	Tool string
	// Class is for shell only. It is Write when the call says write: true.
	Class Class
	// Retry marks an unknown command that failed read-only after refused writes.
	Retry bool
	// Command is a shell call's text, or the git command line that a git tool stands for.
	Command string
	// Path is a file tool's real path, relative if it lies in the workspace.
	Path string
}

// Decision is the answer to a Call.
type Decision struct {
	Verdict Verdict
	// Write means that the call, once allowed, runs as a writer.
	Write bool
	// Reason is for the model and the trace. For Ask it names the mode that would not pause.
	Reason string
}

// Decide says whether a call goes ahead, and in which sandbox.
func Decide(r Rights, c Call) Decision {
	switch {
	case !r.Tools.Has(c.Tool):
		return Decision{Reason: fmt.Sprintf("%q is not one of this run's tools (%s)", c.Tool, strings.Join(r.Tools, ", "))}
	case c.Tool == "shell":
		return decideShell(r, c)
	case editsFiles(c.Tool):
		return approve(r.Mode, "a file edit")
	case c.Tool == RunAgent:
		return Decision{Verdict: Allow, Reason: "a child has no more rights than this run"}
	case TierTools(ReadOnly).Has(c.Tool):
		return Decision{Verdict: Allow, Reason: "the tool only reads"}
	}
	return Decision{Reason: fmt.Sprintf("there is no tool named %q", c.Tool)}
}

func decideShell(r Rights, c Call) Decision {
	full := r.Tools.Tier() == Full
	switch {
	case c.Class == Read:
		return Decision{Verdict: Allow, Reason: "the command only reads, and runs read-only"}
	case (c.Class == Write || c.Retry) && !full:
		return Decision{Reason: "the command changes files and this run is read-only, in every mode; " +
			"keep temporary files under $TMPDIR, and describe any other change in your answer"}
	case c.Class == Write || c.Retry:
		return approve(r.Mode, "a writing command")
	case full && r.Mode == ModeAuto:
		return approve(r.Mode, "a command that may write")
	}
	return Decision{Verdict: Allow, Reason: "the command's effect is unknown, so it runs read-only"}
}

func approve(m Mode, what string) Decision {
	if m == ModeAuto {
		return Decision{Verdict: Allow, Write: true, Reason: "mode auto allows " + what}
	}
	return Decision{Verdict: Ask, Write: true, Reason: what + " needs approval in mode ask; --mode auto would allow it"}
}
