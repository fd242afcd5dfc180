package gitignore

import (
	"strings"
	"unicode"

	"github.com/cordon/cordon/policy/text"
)

// rule is one line of an ignore file. Like git's, it matches bytes, not characters.
type rule struct {
	parts    []string // the pattern, split at slashes
	anchored bool     // matches the whole path below the ignore file, not just a name
	negated  bool
	dirOnly  bool
}

func parseRules(file string) (rules []rule) {
	for line := range strings.Lines(text.Decode(file)) {
		line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirOnly = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		r.parts = strings.Split(strings.TrimPrefix(line, "/"), "/")
		if n := len(r.parts); r.anchored && isGlobstar(r.parts[n-1]) {
			r.parts = append(r.parts[:n-1], "**", "*") // what is inside, not the folder itself
		}
		rules = append(rules, r)
	}
	return rules
}

// trimSpaces drops trailing spaces, except one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func isGlobstar(part string) bool { return len(part) > 1 && strings.Trim(part, "*") == "" }

// matches takes the path below the ignore file's folder, split at slashes.
func (r *rule) matches(path []string, dir bool) bool {
	if r.dirOnly && !dir {
		return false
	}
	if !r.anchored {
		return matchName(r.parts[0], path[len(path)-1])
	}
	// Only the latest ** is ever retried, so no pattern takes exponential time.
	p, n, star, starAt := 0, 0, -1, 0
	for n < len(path) {
		switch {
		case p < len(r.parts) && isGlobstar(r.parts[p]):
			star, starAt = p, n
			p++
		case p < len(r.parts) && matchName(r.parts[p], path[n]):
			p, n = p+1, n+1
		case star < 0:
			return false
		default:
			starAt++
			p, n = star+1, starAt
		}
	}
	return p == len(r.parts)
}

func matchName(pattern, name string) bool {
	p, n, star, starAt := 0, 0, -1, 0
	for n < len(name) {
		if p < len(pattern) && pattern[p] == '*' {
			star, starAt = p, n
			p++
		} else if width := matchByte(pattern[p:], name[n]); width > 0 {
			p, n = p+width, n+1
		} else if star >= 0 {
			starAt++
			p, n = star+1, starAt
		} else {
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// matchByte returns the length of pattern's first item if that matches b, or else 0.
func matchByte(pattern string, b byte) int {
	switch {
	case pattern == "":
		return 0
	case pattern[0] == '?':
		return 1
	case pattern[0] == '[':
		return matchSet(pattern, b)
	}
	if c, next := literalAt(pattern, 0); c == b && pattern != `\` {
		return next
	}
	return 0
}

func literalAt(s string, i int) (c byte, next int) {
	if s[i] == '\\' && i+1 < len(s) {
		i++
	}
	return s[i], i + 1
}

func matchSet(s string, b byte) int {
	i, found := 1, false
	negated := len(s) > 1 && (s[1] == '!' || s[1] == '^')
	if negated {
		i++
	}
	for first := i; i < len(s); {
		if s[i] == ']' && i > first {
			if found == negated {
				return 0
			}
			return i + 1
		}
		if rest, ok := strings.CutPrefix(s[i:], "[:"); ok {
			if class, _, ok := strings.Cut(rest, ":]"); ok {
				found = found || b < unicode.MaxASCII+1 && inClass(class, rune(b))
				i += len("[::]") + len(class)
				continue
			}
		}
		var low, high byte
		low, i = literalAt(s, i)
		if high = low; i+1 < len(s) && s[i] == '-' && s[i+1] != ']' {
			high, i = literalAt(s, i+1)
		}
		found = found || b == low || low <= b && b <= high
	}
	return 0
}

func inClass(class string, r rune) bool {
	switch class {
	case "alnum":
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	case "alpha":
		return unicode.IsLetter(r)
	case "blank":
		return r == ' ' || r == '\t'
	case "cntrl":
		return unicode.IsControl(r)
	case "digit":
		return unicode.IsDigit(r)
	case "graph":
		return unicode.IsPrint(r) && r != ' '
	case "lower":
		return unicode.IsLower(r)
	case "print":
		return unicode.IsPrint(r)
	case "punct":
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	case "space":
		return unicode.IsSpace(r)
	case "upper":
		return unicode.IsUpper(r)
	case "xdigit":
		return strings.ContainsRune("0123456789abcdefABCDEF", r)
	}
	return false
}
