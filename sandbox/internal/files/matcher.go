package files

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxLiterals = 32

// matcher is a regular expression with a prefilter: every match holds one of the
// literals, so the slow engine sees only the lines that do.
type matcher struct {
	re       *regexp.Regexp
	literals [][]byte
	run      run
	fold     bool // the literals are lower case, and are sought in lower-cased text
}

func newMatcher(pattern string) (*matcher, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`%w; the syntax is RE2, without look-around or back-references; escape punctuation with \, or put plain text between \Q and \E`, err)
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{re: re, run: requiredRun(tree)}
	literals := m.required(tree)
	for _, literal := range literals {
		if strings.Contains(literal, "\n") && len(literals) == 1 {
			return nil, errors.New("grep matches one line at a time, so a pattern cannot hold a line break: search for one of the lines")
		}
		b := []byte(literal)
		if m.fold {
			b = lower(nil, b)
		}
		m.literals = append(m.literals, b)
	}
	return m, nil
}

// required returns strings of which every match of re holds one, or nil.
func (m *matcher) required(re *syntax.Regexp) (best []string) {
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		m.fold = m.fold || fold
		// U+FFFD matches any byte that is not UTF-8, and only ASCII is lower-cased.
		unsure := func(r rune) bool { return r == utf8.RuneError || fold && r >= utf8.RuneSelf }
		for piece := range strings.FieldsFuncSeq(string(re.Rune), unsure) {
			best = better(best, []string{piece})
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat, syntax.OpConcat:
		if re.Op == syntax.OpRepeat && re.Min == 0 {
			return nil
		}
		for _, sub := range re.Sub {
			best = better(best, m.required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			literals := m.required(sub)
			if best = append(best, literals...); literals == nil || len(best) > maxLiterals {
				return nil
			}
		}
	}
	return best
}

// better picks the set whose shortest string is longer, as the rarer one.
func better(a, b []string) []string {
	shortest := func(set []string) int {
		return len(slices.MinFunc(set, func(x, y string) int { return len(x) - len(y) }))
	}
	if a == nil || b != nil && shortest(b) > shortest(a) {
		return b
	}
	return a
}
