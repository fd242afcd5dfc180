package index

import (
	"fmt"
	"strings"
)

// namesShown bounds the files that a report names for one reason.
const namesShown = 10

// Skip names a file that was left out, and why.
type Skip struct{ Name, Reason string }

func (s Skip) Error() string { return s.Name + ": " + s.Reason }

// Report counts documents by what became of them, and the chunks that were written.
type Report struct {
	Added, Changed, Unchanged, Removed, Chunks int
	Skipped                                    []Skip
	// Ignored and Secret are for the caller to count: such paths are never listed.
	Ignored, Secret int
}

func (r *Report) count(name, problem string, counter *int) {
	if problem != "" {
		r.Skipped = append(r.Skipped, Skip{name, problem})
	} else {
		*counter++
	}
}

// String words the report in whole lines. Every reason for a skip is among them.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Documents: %d added, %d changed, %d unchanged, %d removed. Passages written: %d.\n",
		r.Added, r.Changed, r.Unchanged, r.Removed, r.Chunks)
	if r.Ignored+r.Secret > 0 {
		fmt.Fprintf(&text, "Left out: %d ignored, %d secret or denied.\n", r.Ignored, r.Secret)
	}
	seen, unnamed := map[string]int{}, 0
	for _, s := range r.Skipped {
		if seen[s.Reason]++; seen[s.Reason] > namesShown {
			unnamed++
		} else {
			fmt.Fprintf(&text, "Skipped %q: %s\n", s.Name, s.Reason)
		}
	}
	if unnamed > 0 {
		fmt.Fprintf(&text, "Skipped %d more for the same reasons.\n", unnamed)
	}
	return text.String()
}
