package tool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/cordon/cordon/sandbox"
)

// The trace has all of both lists; a model needs only enough to see the pattern.
const (
	maxChanged = 40
	maxRefused = 10
)

// Report words how a command ended, within its output's limit: the output, then what the
// sandbox refused, hints, what changed, and the exit code. interrupted is the error that cut it short, if any.
func Report(output *Output, result sandbox.Result, interrupted error, hints ...string) string {
	return annotate(output, "[no output]", refused(result.Refused)+hinted(hints)+changed(result.Changed)+ending(result, interrupted))
}

// Progress words what a background command has printed since it was last read. The result is nil while it runs.
func Progress(output *Output, id string, result *sandbox.Result, killed bool, hints ...string) string {
	const silence = "[no new output]"
	if result == nil {
		return annotate(output, silence, hinted(hints)+"["+id+" is still running]")
	}
	end := ending(*result, nil)
	if killed {
		end = "[" + id + " was killed]"
	}
	return annotate(output, silence, refused(result.Refused)+hinted(hints)+changed(result.Changed)+end)
}

func annotate(output *Output, silence, notes string) string {
	notes = Cut(notes, output.limit/2)
	text := cmp.Or(output.text(output.limit-len(notes)-1), silence)
	return strings.TrimSuffix(text, "\n") + "\n" + notes
}

func refused(refusals []sandbox.Refusal) string {
	var b strings.Builder
	for _, r := range refusals[:min(len(refusals), maxRefused)] {
		fmt.Fprintf(&b, "[the sandbox refused %s %q: %s]\n", r.Op, r.Target, r.Reason)
	}
	if more := len(refusals) - maxRefused; more > 0 {
		fmt.Fprintf(&b, "[and %d more refusals]\n", more)
	}
	return b.String()
}

func hinted(hints []string) (text string) {
	for _, hint := range hints {
		text += "[hint: " + hint + "]\n"
	}
	return text
}

// changed quotes the paths, since a name can hold a line break.
func changed(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), maxChanged)] {
		names = append(names, strconv.Quote(path))
	}
	if more := len(paths) - maxChanged; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return "[changed: " + strings.Join(names, ", ") + "]\n"
}

func ending(result sandbox.Result, interrupted error) string {
	switch {
	case interrupted != nil:
		return fmt.Sprintf("[interrupted: %v]", interrupted)
	case result.Limit != "":
		return fmt.Sprintf("[killed at a limit: %s]\n[exit code %d]", result.Limit, result.ExitCode)
	}
	return fmt.Sprintf("[exit code %d]", result.ExitCode)
}

// GitReport words how a git tool ended. What changed in git's own folders is left to the trace.
func GitReport(output *Output, total sandbox.Result, failure error) string {
	files := slices.DeleteFunc(slices.Clone(total.Changed), func(path string) bool {
		return strings.HasPrefix(path, ".git/") || strings.HasPrefix(path, "/")
	})
	notes, silence := refused(total.Refused)+changed(slices.Compact(files)), "[no output]"
	if failure != nil {
		notes, silence = notes+failure.Error(), ""
	}
	return strings.Trim(annotate(output, silence, notes), "\n")
}

// CommandLine spells args as they would be typed into a shell.
func CommandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		word, err := syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			word = strconv.Quote(arg)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
