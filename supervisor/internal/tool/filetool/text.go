package filetool

import (
	"regexp"
	"strings"
	"sync"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/internal/run"
	"github.com/cordon/cordon/supervisor/internal/tool"
)

// cutLine matches a line that a file tool shortened: where it is from, what is left of it, and the note.
var cutLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\d+\t|.*?:\d+:|)(.*?)( \[line cut[^\]\n]*\]|… \[\+\d+ bytes\])$`)
})

// MaskCutLines masks what is left of a secret where a file tool, which knows no values, cut through it.
func MaskCutLines(r *run.Run, text string) string {
	if !strings.Contains(text, " [line cut") && !strings.Contains(text, "… [+") {
		return text
	}
	return cutLine().ReplaceAllStringFunc(text, func(line string) string {
		parts := cutLine().FindStringSubmatch(line)
		place, kept, note := parts[1], parts[2], parts[3]
		return place + r.Secrets.Cut(kept, strings.HasPrefix(note, " [line cut") && !strings.Contains(note, "bytes 1-")) + note
	})
}

// quotedCut is the length at which a failed edit cuts the lines that it quotes.
const quotedCut = 300

// fileText returns a file tool's text, with no part of a secret at its cuts.
func fileText(r *run.Run, old string, result sandbox.FileResult) string {
	if !result.Failed {
		return MaskCutLines(r, result.Text)
	}
	lines := strings.Split(result.Text, "\n")
	for i, line := range lines {
		if old != "" && len(line) >= quotedCut {
			quoted := strings.TrimSuffix(line, `"`)
			lines[i] = r.Secrets.Cut(quoted, false) + line[len(quoted):]
		}
	}
	if label := mask.Introduced("", old); label != "" {
		lines = append(lines, tool.ExplainMask(label))
	}
	return strings.Join(lines, "\n")
}

// Unnumber splits what read_file shows into the file's lines and the notes about them.
func Unnumber(shown string) (text, notes string) {
	var b strings.Builder
	for line := range strings.Lines(shown) {
		if _, rest, numbered := strings.Cut(line, "\t"); numbered && line[0] != '[' {
			b.WriteString(rest)
		} else {
			notes += line
		}
	}
	return b.String(), notes
}
