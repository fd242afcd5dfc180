package files

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxHintLines = 200 // of old, compared with the file
	maxHintTries = 1000
	maxHintWidth = 300
)

// whyMissing tells a model how its text differs from the nearest thing in the file.
func whyMissing(text, old string) string {
	if strings.ContainsRune(old, utf8.RuneError) && !utf8.ValidString(text) {
		return "\uFFFD stands for bytes that are not UTF-8, so choose text on one side of it"
	}
	if number, rest, ok := strings.Cut(old, "\t"); ok && number != "" && strings.Trim(number, " 0123456789") == "" {
		if line, _, _ := strings.Cut(rest, "\n"); strings.Contains(text, line) {
			return "leave out the line numbers and the tab that read_file puts before each line"
		}
	}
	have, want := strings.Split(text, "\n"), strings.Split(strings.Trim(old, "\n"), "\n")
	want = want[:min(len(want), maxHintLines)]
	if start, ok := nearest(have, want); ok {
		for i, line := range want[:min(len(want), len(have)-start)] {
			if got := have[start+i]; got != line && (i > 0 || !strings.HasSuffix(got, line)) {
				return fmt.Sprintf("the nearest text starts at line %d, but line %d is\n  %q\nwhere old has\n  %q\nCopy it exactly, white space included",
					start+1, start+i+1, clip(got, maxHintWidth), clip(line, maxHintWidth))
			}
		}
	}
	return "it must match exactly, white space included: read the file and copy the text from it"
}

// nearest finds the line of have at which most of want fits, white space and letter case aside.
func nearest(have, want []string) (start int, found bool) {
	have, want = squeeze(have), squeeze(want)
	best, tries := 0, 0
	for n, line := range have {
		anchor := slices.Index(want, line)
		if len(want) == 1 && strings.Contains(line, want[0]) {
			anchor = 0
		}
		if anchor < 0 || anchor > n || len(want[anchor]) < 2 {
			continue
		}
		score := 1
		for i := 0; i < len(want) && n-anchor+i < len(have); i++ {
			if have[n-anchor+i] == want[i] {
				score++
			}
		}
		if score > best {
			best, start = score, n-anchor
		}
		if tries++; tries == maxHintTries {
			break
		}
	}
	return start, best > 0
}

func squeeze(lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = strings.ToLower(strings.Join(strings.Fields(line), ""))
	}
	return out
}
