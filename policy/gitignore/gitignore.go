// Package gitignore matches paths against the patterns of git's ignore files. It reads no file itself.
package gitignore

// Rules is one ignore file, above those that it overrides. The nil value has no rules.
type Rules struct {
	rules []rule
	depth int
	outer *Rules
}

// With adds the text of an ignore file whose folder's path has depth names.
func (l *Rules) With(text string, depth int) *Rules {
	if rules := parseRules(text); len(rules) > 0 {
		return &Rules{rules, depth, l}
	}
	return l
}

// Decide takes a path that is split at slashes. It does not look at the folders above, and
// whatever lies in an ignored one is ignored too.
func (l *Rules) Decide(path []string, dir bool) (ignored, decided bool) {
	for ; l != nil; l = l.outer {
		for i := len(l.rules) - 1; i >= 0; i-- {
			if l.rules[i].matches(path[l.depth:], dir) {
				return !l.rules[i].negated, true
			}
		}
	}
	return false, false
}
