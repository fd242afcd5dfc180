package render

import (
	"strings"

	"charm.land/lipgloss/v2"
)

// Diff colours a unified diff, all of it. The rest of a long line starts with an
// arrow, so that it cannot pass for a line of its own.
func (t Theme) Diff(patch string, width int) []string {
	var lines []string
	inHunk := false
	for line := range strings.Lines(patch) {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		lines = append(lines, Paint(t.diffStyle(line, inHunk), Hang("", "↪", Verbatim(line, width-1)))...)
	}
	return lines
}

func (t Theme) diffStyle(line string, inHunk bool) lipgloss.Style {
	starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	switch {
	case starts("@@"):
		return t.Hunk
	case starts("diff "), !inHunk && (starts("+++ ") || starts("--- ")):
		return t.Dim
	case starts("+"):
		return t.Added
	case starts("-"):
		return t.Removed
	}
	return lipgloss.Style{}
}
