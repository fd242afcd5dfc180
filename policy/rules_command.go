package policy

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ruleWords reads a command rule's pattern as the shell would.
func ruleWords(pattern string) (ws words, err error) {
	bad := errors.New("give the first words of one command, with no operator, variable or trailing *")
	if tooDeep(pattern) || strings.HasSuffix(pattern, "*") {
		return nil, bad
	}
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(pattern)) {
		if err != nil || wordOf(w).dynamic {
			return nil, bad
		}
		ws = append(ws, wordOf(w))
	}
	if len(ws) == 0 {
		return nil, bad
	}
	return slices.Clip(ws), nil
}
