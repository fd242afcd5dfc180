package revert

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/policy/linediff"
)

// maxText is the largest file that is compared line by line.
const maxText = 64 << 20

func isBinary(content string) bool { return strings.Contains(content, "\x00") }

// merge applies to base both the edits that make ours and those that make theirs.
func merge(base, ours, theirs string) (string, bool) {
	x, y := linediff.Edits(base, ours), linediff.Edits(base, theirs)
	if collide(x, y) {
		return "", false
	}
	edits, ok := udiff.Merge(x, y)
	merged, err := udiff.Apply(base, edits)
	return merged, ok && err == nil
}

// collide is stricter than udiff.Merge, which splits overlapping edits and picks an order for two insertions.
func collide(x, y []udiff.Edit) bool {
	all := slices.Concat(x, y)
	udiff.SortEdits(all)
	all = slices.Compact(all)
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		joinsLines := a.New != "" && !strings.HasSuffix(a.New, "\n")
		if b.Start < a.End || a.Start == b.End || joinsLines {
			return true
		}
	}
	return false
}
