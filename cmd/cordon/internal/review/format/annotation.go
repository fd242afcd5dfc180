package format

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/review"
)

const (
	ruleFinding    = "cordon/finding"
	ruleNotice     = "cordon/notice"
	ruleIncomplete = "cordon/incomplete"
)

// annotation is what a CI service pins to a line. Only a finding has a severity.
type annotation struct {
	review.Finding
	rule        string
	fingerprint string
}

// annotations returns a report's findings, then its notices, then extra.
func annotations(r review.Report, extra ...annotation) []annotation {
	var all []annotation
	for _, f := range r.Findings {
		f.Title += deletedNote(f)
		all = append(all, annotation{Finding: f, rule: ruleFinding})
	}
	for _, n := range r.Notices {
		all = append(all, remark(ruleNotice, n.Path, n.Line, n.Text))
	}
	all = append(all, extra...)
	setFingerprints(all)
	return all
}

func remark(rule, path string, line int, text string) annotation {
	return annotation{Finding: review.Finding{Path: path, Line: max(line, 1), Title: text}, rule: rule}
}

// setFingerprints names each annotation by its file and the text of its line. The line's number
// moves with every edit above it, and a model words and rates the same problem anew each time,
// so these only order annotations that would otherwise share a name.
func setFingerprints(all []annotation) {
	ordered := make([]*annotation, len(all))
	for i := range all {
		ordered[i] = &all[i]
	}
	slices.SortStableFunc(ordered, func(a, b *annotation) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Title, b.Title))
	})
	seen := map[[sha256.Size]byte]int{}
	for _, a := range ordered {
		key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", a.rule, a.Path, strings.Fields(a.Source)))
		seen[key]++
		a.fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(key[:], "%d", seen[key])))
	}
}

func (a annotation) message() string { return plainField(a.Title + "\n\n" + a.Detail) }
