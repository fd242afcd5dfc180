package supervisor

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

// Limits on what one reviewer reports. Texts are in characters.
const (
	maxFindings = 1000
	maxTitle    = 300
	maxDetail   = 8000
)

// reviewing is the state of a run that is to give a verdict. It is nil for any other.
type reviewing struct {
	locate   func(path string, line int) (string, bool)
	given    bool
	findings []Finding
}

func (v *reviewing) concluded() bool { return v != nil && v.given }

// unconcluded is the error of a reviewer that stops now.
func (v *reviewing) unconcluded() error {
	if v == nil || v.given {
		return nil
	}
	return incompleteError("it ended with no verdict: no call of report_findings was accepted")
}

// reportFindings keeps the sound findings of a call, and takes it as the verdict only if all are sound.
func (r *run) reportFindings(ctx context.Context, c *call) error {
	v := r.review
	v.given = false
	if len(c.args.Findings) > maxFindings {
		return r.fail(c, fmt.Sprintf("Not accepted: the limit is %d findings.", maxFindings))
	}
	var faults []string
	for i, reported := range c.args.Findings {
		finding, fault, err := r.checkFinding(ctx, reported)
		switch {
		case err != nil:
			return boxFailure(ctx, err)
		case fault != "":
			faults = append(faults, fmt.Sprintf("finding %d: %s", i+1, fault))
		case !slices.Contains(v.findings, finding):
			v.findings = append(v.findings, finding)
		}
	}
	if len(faults) > 0 {
		return r.fail(c, "Not accepted. Correct these and call report_findings again; any others are kept.\n"+strings.Join(faults, "\n"))
	}
	v.given, r.answer = true, fmt.Sprintf("Verdict given. Findings: %d.", len(v.findings))
	return r.conclude(c, traces.ToolResult{Output: r.answer})
}

func (r *run) checkFinding(ctx context.Context, reported tools.Finding) (f Finding, fault string, err error) {
	reported = outbound(r, reported) // Before the cuts, which could leave half of a key.
	f = Finding{
		Path: filepath.Clean(reported.Path), Severity: strings.ToLower(strings.TrimSpace(reported.Severity)),
		Title:  fmt.Sprintf("%.*s", maxTitle, strings.Join(strings.Fields(reported.Title), " ")),
		Detail: fmt.Sprintf("%.*s", maxDetail, strings.TrimSpace(reported.Detail)),
	}
	switch {
	case !slices.Contains(tools.Severities, f.Severity):
		return f, fmt.Sprintf("the severity %.40q is not one of %s", f.Severity, strings.Join(tools.Severities, ", ")), nil
	case f.Title == "":
		return f, "it has no title", nil
	case reported.Line < 1 || reported.Line > math.MaxInt32 || reported.Line != math.Trunc(reported.Line):
		return f, "the line must be a whole number from 1", nil
	}
	f.Path, f.Line = strings.TrimPrefix(f.Path, r.Project.Root+"/"), int(reported.Line)
	var found bool
	if f.Source, found = r.review.locate(f.Path, f.Line); found {
		return f, "", nil
	}
	inside, found := strings.CutPrefix(r.workspace.Resolve(f.Path), r.Project.Root+"/")
	if !found || strings.ContainsRune(f.Path, 0) || slices.Contains(strings.Split(inside, "/"), ".git") {
		return f, fmt.Sprintf("%.200q is not a file of the repository", f.Path), nil
	}
	result, err := r.box.File(ctx, sandbox.FileOp{Tool: "read_file", Path: inside, Offset: f.Line, Limit: 1})
	text, _ := unnumber(result.Text)
	if result.Failed || text == "" {
		return f, fmt.Sprintf("%.200q has no line %d: %.300s", f.Path, f.Line, result.Text), err
	}
	f.Path, f.Source = inside, strings.TrimRight(text, "\r\n")
	return f, "", err
}
