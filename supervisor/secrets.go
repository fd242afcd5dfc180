package supervisor

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/mask"
)

// learnSecrets brings the masks up to date. After an error, no output may be passed on.
func (s *session) learnSecrets() error {
	files, err := s.workspace.SecretFiles()
	if err != nil {
		return fmt.Errorf("looking for secrets to mask: %w", err)
	}
	s.secrets.AddFiles(files)
	return nil
}

// maskWritten refuses a change that would put a mask where the model means the value behind it.
// That goes for a read-only command too, whose file in the scratch folder a later one could move into place.
// An edit may keep one that its old text has, since that must be in the file already.
func maskWritten(c *call) (refusal string) {
	label := mask.Introduced(c.args.Old, c.args.Content+c.args.New+c.args.Command)
	if label == "" {
		return ""
	}
	return "Refused, nothing was changed: " + explainMask(label)
}

func explainMask(label string) string {
	return label + " stands for a secret value that is hidden from you; it is not the file's real text. " +
		"Use edit_file on the text around it, and leave it out of both old and new."
}

// cutLine matches a line that a file tool shortened: where it is from, what is left of it, and the note.
var cutLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\d+\t|.*?:\d+:|)(.*?)( \[line cut[^\]\n]*\]|… \[\+\d+ bytes\])$`)
})

// maskCutLines masks what is left of a secret where a file tool, which knows no values, cut through it.
func (r *run) maskCutLines(text string) string {
	if !strings.Contains(text, " [line cut") && !strings.Contains(text, "… [+") {
		return text
	}
	return cutLine().ReplaceAllStringFunc(text, func(line string) string {
		parts := cutLine().FindStringSubmatch(line)
		place, kept, note := parts[1], parts[2], parts[3]
		return place + r.secrets.Cut(kept, strings.HasPrefix(note, " [line cut") && !strings.Contains(note, "bytes 1-")) + note
	})
}

// quotedCut is the length at which a failed edit cuts the lines that it quotes.
const quotedCut = 300

// fileText returns a file tool's text, with no part of a secret at its cuts.
func (r *run) fileText(c *call, result sandbox.FileResult) string {
	if !result.Failed {
		return r.maskCutLines(result.Text)
	}
	lines := strings.Split(result.Text, "\n")
	for i, line := range lines {
		if c.args.Old != "" && len(line) >= quotedCut {
			quoted := strings.TrimSuffix(line, `"`)
			lines[i] = r.secrets.Cut(quoted, false) + line[len(quoted):]
		}
	}
	if label := mask.Introduced("", c.args.Old); label != "" {
		lines = append(lines, explainMask(label))
	}
	return strings.Join(lines, "\n")
}
