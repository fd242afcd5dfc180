package files

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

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
	run      *run
	at       [maxLiterals]int // one past where each literal is next
}

func (m *matcher) candidates(data []byte, scratch *[]byte) cursor {
	switch {
	case !m.fold || m.literals == nil:
		return cursor{text: data, literals: m.literals, run: &m.run}
	case bytes.Contains(data, []byte("\u212A")) || bytes.Contains(data, []byte("\u017F")):
		return cursor{text: data, run: &m.run} // the Kelvin sign and the long s fold to ASCII letters
	}
	*scratch = lower(*scratch, data)
	return cursor{text: *scratch, literals: m.literals}
}

// next returns the first candidate at or after from, or the chunk's length.
func (c *cursor) next(from int) int {
	if c.literals == nil {
		return c.run.index(c.text, from)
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

// run is the prefilter of a pattern without literals: every match holds length
// bytes in a row from set. The zero value filters nothing.
type run struct {
	set    [256]bool
	length int
}

func requiredRun(re *syntax.Regexp) (best run) {
	switch re.Op {
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			if re.Rune[i+1] >= utf8.RuneSelf {
				return run{}
			}
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				best.set[r] = true
			}
		}
		best.length = 1
	case syntax.OpRepeat:
		if re.Min > 0 {
			if best = requiredRun(re.Sub[0]); re.Sub[0].Op == syntax.OpCharClass {
				best.length *= re.Min
			}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			if r := requiredRun(sub); r.length > best.length {
				best = r
			}
		}
	}
	return best
}

// index checks each window from its end, so that one stray byte skips all of it.
func (r *run) index(text []byte, from int) int {
	for from+r.length <= len(text) {
		i := from + r.length - 1
		for i >= from && r.set[text[i]] {
			i--
		}
		if i < from {
			return from
		}
		from = i + 1
	}
	return len(text)
}
