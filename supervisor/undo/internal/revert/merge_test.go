package revert

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMerge(t *testing.T) {
	const conflict = "conflict"
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"apart":               {"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		"neighbours":          {"a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		"added below":         {"a\nb\n", "a\nb\nc\n", "a\n", "a\nc\n"},
		"added above":         {"a\nb\n", "a\nc\nb\n", "a\n", "a\nc\n"},
		"added above, turned": {"a\nb\n", "a\nB\n", "a\nc\nb\n", "a\nc\nB\n"},
		"same edit":           {"a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n"},
		"CRLF, BOM, no end":   {"\ufeffa\r\nb\r\nc", "\ufeffA\r\nb\r\nc", "\ufeffa\r\nb\r\nC", "\ufeffA\r\nb\r\nC"},
		"not UTF-8":           {"\xe9\nb\nc\n", "\xe8\nb\nc\n", "\xe9\nb\n\xff\n", "\xe8\nb\n\xff\n"},
		"same line":           {"a\n", "b\n", "c\n", conflict},
		"inside a removal":    {"a\nb\nc\n", "a\nb\nx\nc\n", "a\n", conflict},
		"two at one place":    {"a\n", "a\nb\n", "a\nc\n", conflict},
		"would join lines":    {"a\n", "a\nb\n", "a", conflict},
	} {
		got, ok := merge(c.base, c.ours, c.theirs)
		if !ok {
			got = conflict
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMergeKeepsThousandsOfScatteredEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var base, ours, theirs, want strings.Builder
	for i := range 20000 {
		line := fmt.Sprintf("line %d\n", i)
		mine, other, both := line, line, line
		switch edit := []string{"", "new " + line, line + "more " + line}[random.IntN(3)]; i % 4 {
		case 0:
			mine, both = edit, edit
		case 2:
			other, both = edit, edit
		}
		base.WriteString(line)
		ours.WriteString(mine)
		theirs.WriteString(other)
		want.WriteString(both)
	}
	if got, ok := merge(base.String(), ours.String(), theirs.String()); !ok || got != want.String() {
		t.Errorf("merged: %v; the result has %d bytes, want %d", ok, len(got), want.Len())
	}
}
