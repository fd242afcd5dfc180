package console

import (
	"fmt"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
)

const (
	gutter = "  │ "
	// A request larger than a small screen gets a reminder to scroll.
	screenLines, screenColumns = 20, 80
)

// describe never shortens a command or a diff: the user approves all of it.
func describe(r supervisor.ApprovalRequest) string {
	var b strings.Builder
	who := plain.Line(fmt.Sprintf("%s (run %s)", r.Agent, r.Run))
	asks, quoted, notes := Words(r)
	fmt.Fprintf(&b, "\n%s %s\n%s", who, plain.Line(asks), plain.Indent(gutter, quoted))
	for _, note := range notes {
		fmt.Fprintln(&b, plain.Line(note))
	}
	// Padding could push the start of a request off the screen unnoticed.
	if lines := strings.Count(r.Command+r.Diff, "\n"); lines > screenLines || len(r.Command+r.Diff) > screenLines*screenColumns {
		fmt.Fprintf(&b, "This request from %s is %d bytes long; scroll up to read all of it.\n", who, len(r.Command+r.Diff))
	}
	return b.String() + choices(r)
}

// Words says what a request asks for, gives the command, URL or diff to quote, and the notes that follow it. None is escaped.
func Words(r supervisor.ApprovalRequest) (asks, quoted string, notes []string) {
	switch paths := strings.Join(r.Paths, ", "); {
	case r.URL != "":
		asks, quoted = "asks to use "+r.Tool+" on:", r.URL
	case r.Command != "":
		if asks, quoted = "asks to run"+howItRuns(r)+":", r.Command; paths != "" {
			notes = append(notes, "Run read-only, it failed after trying to change: "+paths)
		} else if r.Host != "" {
			notes = append(notes, "Asked because "+r.Host+" is not an allowed host.")
		}
	case r.Host != "":
		asks, notes = "asks to connect to "+r.Host, connectionNotes(r)
	default:
		asks, quoted = "asks to use "+r.Tool+" on "+paths+":", r.Diff
	}
	if r.Why != "" {
		notes = append(notes, "Asked because "+r.Why+".")
	}
	return asks, quoted, notes
}

// maxRunning is how much is shown of a command that is already running.
const maxRunning = 160

func connectionNotes(r supervisor.ApprovalRequest) (notes []string) {
	if r.AddressOf != "" {
		notes = append(notes, "That is where "+r.AddressOf+" leads: a private address, on this machine or its network.")
	}
	if preset, err := policy.FindPreset(r.Rule.Pattern); err == nil {
		notes = append(notes, "The answer covers all of "+preset.Name+": "+strings.Join(preset.Hosts(), ", ")+".")
	}
	for _, command := range r.Running {
		if runes := []rune(command); len(runes) > maxRunning {
			command = string(runes[:maxRunning]) + "…"
		}
		notes = append(notes, "For the running command: "+command)
	}
	return notes
}

// howItRuns describes how a command would run. The text starts with a space or a comma.
func howItRuns(r supervisor.ApprovalRequest) string {
	switch {
	case r.ReadOnly:
		return ", read-only"
	case policy.IsMCP(r.Tool):
		return " a tool of an MCP server"
	case r.Tool == "shell_bg":
		return " in the background, with permission to change the workspace"
	case r.Tool == "git_fetch", r.Tool == "git_push":
		return ", with your credentials"
	}
	return ", with permission to change the workspace"
}

func choices(r supervisor.ApprovalRequest) string {
	switch r.Widest {
	case supervisor.ThisRun:
		return fmt.Sprintf("y allows it once; r allows %s for this %s.\n", RuleScope(r.Rule), r.Span())
	case supervisor.Saved:
		return fmt.Sprintf("y allows it once; r allows %s for this %s; s saves that as a rule for this project.\n", RuleScope(r.Rule), r.Span())
	}
	return ""
}

// RuleScope describes what a rule allows, safe to print.
func RuleScope(rule policy.Rule) string {
	switch {
	case rule.Kind == policy.PathRule:
		return "edits to this file"
	case rule.Kind == policy.HostRule && strings.HasPrefix(rule.Pattern, "@"):
		return "the hosts of " + plain.Line(rule.Pattern)
	case rule.Kind == policy.HostRule:
		return "this host and port"
	case policy.IsMCP(strings.TrimPrefix(rule.Pattern, "=")) && !strings.Contains(rule.Pattern, " "):
		return "this tool with any arguments"
	case strings.HasPrefix(rule.Pattern, "="):
		return "exactly this command"
	}
	return fmt.Sprintf("commands that start with `%s`", plain.Line(rule.Pattern))
}

func question(r supervisor.ApprovalRequest) string {
	return "Allow? [" + strings.Join([]string{"y", "r", "s"}[:r.Widest+1], "/") + "/N, or n and a reason] "
}
