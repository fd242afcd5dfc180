package files

import (
	"bytes"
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
	m := &matcher{re: re}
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

// lower lower-cases ASCII letters only, so that offsets stay the same.
func lower(buf, data []byte) []byte {
	var table [256]byte
	for i := range table {
		if table[i] = byte(i); 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	buf = slices.Grow(buf[:0], len(data))[:len(data)]
	for i, b := range data {
		buf[i] = table[b]
	}
	return buf
}

// cursor finds the places in a chunk where a match may be.
type cursor struct {
	text     []byte
	literals [][]byte
	at       [maxLiterals]int // one past where each literal is next
}

func (m *matcher) candidates(data []byte, scratch *[]byte) cursor {
	switch {
	case !m.fold || m.literals == nil:
		return cursor{text: data, literals: m.literals}
	case bytes.Contains(data, []byte("\u212A")) || bytes.Contains(data, []byte("\u017F")):
		return cursor{text: data} // the Kelvin sign and the long s fold to ASCII letters
	}
	*scratch = lower(*scratch, data)
	return cursor{text: *scratch, literals: m.literals}
}

// next returns the first candidate at or after from, or the chunk's length.
func (c *cursor) next(from int) int {
	if c.literals == nil {
		return from
	}
	first := len(c.text)
	for i, literal := range c.literals {
		if c.at[i] <= from {
			c.at[i] = len(c.text) + 1
			if n := bytes.Index(c.text[from:], literal); n >= 0 {
				c.at[i] = from + n + 1
			}
		}
		first = min(first, c.at[i]-1)
	}
	return first
}
