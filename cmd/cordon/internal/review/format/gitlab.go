package format

import (
	"io"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/review"
)

// qualityIssue is one entry of a GitLab Code Quality report.
type qualityIssue struct {
	Type        string   `json:"type"`
	CheckName   string   `json:"check_name"`
	Description string   `json:"description"`
	Categories  []string `json:"categories"`
	Severity    string   `json:"severity"`
	Fingerprint string   `json:"fingerprint"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

var qualitySeverities = map[review.Severity]string{
	"": "info", review.Low: "minor", review.Medium: "major", review.High: "critical", review.Critical: "blocker",
}

func writeGitLab(w io.Writer, r review.Report) error {
	issues := []qualityIssue{}
	for _, a := range annotations(r, gaps(r)...) {
		issue := qualityIssue{
			Type: "issue", CheckName: a.rule, Description: a.message(), Categories: []string{"Bug Risk"},
			Severity: qualitySeverities[a.Severity], Fingerprint: a.fingerprint,
		}
		issue.Location.Path, issue.Location.Lines.Begin = a.Path, a.Line
		issues = append(issues, issue)
	}
	return writeJSON(w, issues)
}

// gaps turns an incomplete review into entries. The format has no status, and an empty list reads as clean.
func gaps(r review.Report) (found []annotation) {
	if r.Status != review.Incomplete {
		return nil
	}
	path := "."
	if len(r.Files) > 0 {
		path = r.Files[0].Path
	}
	found = append(found, remark(ruleIncomplete, path, 1, summary(r)+"\n"+strings.Join(r.Reasons, "\n")))
	for _, f := range files(r, false) {
		found = append(found, remark(ruleIncomplete, f.Path, 1, "Not covered: "+withReason(f)))
	}
	return found
}
