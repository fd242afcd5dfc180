package supervisor

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cordon/cordon/sandbox"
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
// An edit may keep one that its old text has, since that must be in the file already.
func (r *run) maskWritten(c *call) (refusal string) {
	label := r.secrets.Introduced(c.args.Old, c.args.Content+c.args.New+c.args.Command)
	if label == "" {
		return ""
	}
	return "Refused, nothing was changed: " + explainMask(label)
}

func explainMask(label string) string {
	return label + " stands for a secret value that is hidden from you; it is not the file's real text. " +
		"Use edit_file on the text around it, and leave it out of both old and new."
}

// cutLine matches a line that a file tool shortened.
var cutLine = regexp.MustCompile(`(?m)^.*\[(?:line cut[^\]\n]*|\+\d+ bytes)\]$`)

// quotedCut is the length at which a failed edit cuts the lines that it quotes.
const quotedCut = 300

// fileText masks what is left of a secret where a file tool, which knows no values, cut through it.
func (r *run) fileText(c *call, result sandbox.FileResult) string {
	if !result.Failed {
		return cutLine.ReplaceAllStringFunc(result.Text, r.secrets.Pieces)
	}
	lines := strings.Split(result.Text, "\n")
	for i, line := range lines {
		if c.args.Old != "" && len(line) >= quotedCut {
			lines[i] = r.secrets.Pieces(line)
		}
	}
	if label := r.secrets.Introduced("", c.args.Old); label != "" {
		lines = append(lines, explainMask(label))
	}
	return strings.Join(lines, "\n")
}
