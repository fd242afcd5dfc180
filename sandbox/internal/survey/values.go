package survey

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	// Shorter texts turn up in ordinary output, where a mask would only confuse.
	minValue    = 8
	minPassword = 6
	// minWord is where a value of letters alone stops looking like a setting such as "production".
	minWord = 16
)

type patterns struct{ assignment, sensitive, password, header, plain *regexp.Regexp }

var find = sync.OnceValue(func() patterns {
	return patterns{
		assignment: regexp.MustCompile(`([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s{\[].*))`),
		sensitive:  regexp.MustCompile(`(?i)key|token|secret|pass|pwd|auth|credential|salt|private|dsn|webhook`),
		password:   regexp.MustCompile(`://(?:[^/\s:@]*:)?([^/\s]+)@|password[ \t]+(\S+)`),
		header:     regexp.MustCompile(`(?i)authorization:[ \t]*\w+[ \t]+([^\s"]+)`),
		// Numbers, addresses, bare URLs, paths and references to other variables.
		plain: regexp.MustCompile(`^(?:[\d.:]+|\w+://[\w.:-]+[a-z/_-]*|\.{0,2}/[a-z._/-]*|\$\{?\w+\}?)$`),
	}
})

// values picks, from a secret file of any format, the texts that are worth masking.
func values(data []byte) (found []string) {
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.ContainsRune(text, 0) {
		return nil // text output would not hold these bytes as they are
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		found = append(found, credentials(line)...)
		// A key's body, or a token alone on its line.
		if bare := strings.Trim(line, `="',`); len(bare) >= minWord && !strings.ContainsAny(bare, "=: \t") {
			found = append(found, bare)
			continue
		}
		for _, m := range find().assignment.FindAllStringSubmatch(line, -1) {
			unquoted, _, _ := strings.Cut(m[4], " #")
			// A key in JSON has its line breaks escaped.
			for part := range strings.SplitSeq(m[2]+m[3]+strings.Trim(unquoted, "\"', \t"), `\n`) {
				if worthMasking(m[1], part) {
					found = append(found, part)
				}
			}
		}
	}
	return found
}

func worthMasking(name, value string) bool {
	switch {
	case strings.HasPrefix(value, "-----"), strings.HasPrefix(value, "//"):
		return false // a key's heading, or the rest of a URL
	case find().sensitive.MatchString(name):
		return len(value) >= minPassword && !strings.HasPrefix(value, "${")
	case len(value) < minValue, find().plain.MatchString(value):
		return false
	}
	return len(value) >= minWord || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
}

// credentials finds the passwords in URLs and .netrc lines, and the tokens in headers.
func credentials(text string) (found []string) {
	if !strings.Contains(text, "@") && !strings.Contains(text, "password") && !strings.Contains(strings.ToLower(text), "authorization") {
		return nil
	}
	for _, m := range find().password.FindAllStringSubmatch(text, -1) {
		// Without a colon it is a user's name, unless it is as long as a token.
		if value := m[1] + m[2]; len(value) >= minWord || len(value) >= minPassword && m[0] != "://"+value+"@" {
			found = append(found, value)
		}
	}
	for _, m := range find().header.FindAllStringSubmatch(text, -1) {
		if len(m[1]) >= minValue {
			found = append(found, m[1])
		}
	}
	return found
}
