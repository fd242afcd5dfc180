package tools

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox"
)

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
