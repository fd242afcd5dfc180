package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The kinds of Rule.
const (
	CommandRule = "command"
	PathRule    = "path"
	HostRule    = "host"
)

const maxRule = 4096

// Rule allows, asks about or denies the commands, paths or hosts that its pattern matches.
// Deny wins over ask, and ask over allow.
type Rule struct {
	Verdict       Verdict
	Kind, Pattern string
}

// ParseRule reads a rule such as "command:go test", "path:src/**" or "host:example.com".
func ParseRule(v Verdict, text string) (Rule, error) {
	kind, pattern, _ := strings.Cut(text, ":")
	r := Rule{v, strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(pattern)}
	var err error
	switch {
	case !slices.Contains([]string{CommandRule, PathRule, HostRule}, r.Kind):
		err = errors.New("start it with command:, path: or host: and then a pattern")
	case r.Pattern == "" || len(r.Pattern) > maxRule || strings.ContainsFunc(r.Pattern, unicode.IsControl):
		err = fmt.Errorf("the pattern must be one line of 1 to %d bytes", maxRule)
	case r.Kind == CommandRule && strings.HasPrefix(r.Pattern, exactPrefix):
		if v != Allow || r.Pattern == exactPrefix {
			err = errors.New("= and a command's whole text is for allow rules only")
		}
	case r.Kind == CommandRule:
		_, err = ruleWords(r.Pattern)
	case r.Kind == PathRule:
		err = checkPathPattern(r.Pattern)
	default:
		if err := checkHostPattern(r.Pattern); err != nil {
			return Rule{}, fmt.Errorf("host rule: %w", err) // a URL may hold a password, so it is not repeated
		}
	}
	if err != nil {
		return Rule{}, fmt.Errorf("rule %.200q: %w", text, err)
	}
	return r, nil
}

// String returns the text that ParseRule reads.
func (r Rule) String() string { return r.Kind + ":" + r.Pattern }

// Valid reports whether the rule can be written down and read back as itself.
func (r Rule) Valid() bool {
	back, err := ParseRule(r.Verdict, r.String())
	return err == nil && back == r && utf8.ValidString(r.Pattern)
}

// strictest returns the deny rule, or else the ask rule, that covers a call.
func (c Call) strictest(rules []Rule) (Rule, bool) {
	rule, found := MatchPath(rules, c.Workspace, c.Path)
	if c.Command != "" {
		rule, found = restrictCommand(rules, c.Command)
	}
	return rule, found && rule.Verdict != Allow
}

func (c Call) allowedBy(rules []Rule) bool {
	if c.Command != "" {
		return allowCommand(rules, c.Command)
	}
	rule, found := MatchPath(rules, c.Workspace, c.Path)
	return found && rule.Verdict == Allow
}

// exactRule allows this call and no other.
func (c Call) exactRule() Rule {
	if c.Command != "" {
		return Rule{Allow, CommandRule, exactPrefix + strings.Trim(c.Command, " \t\n")}
	}
	return Rule{Allow, PathRule, literalPath(relative(c.Workspace, c.Path))}
}

// suggestion is the rule to offer. Only for routine work is it wider than the call.
func (c Call) suggestion() Rule {
	if start := routinePrefix(c.Command); start != "" {
		return Rule{Allow, CommandRule, start}
	}
	return c.exactRule()
}

// strongest returns the rule of a kind that wins among those that match.
func strongest(rules []Rule, kind string, matches func(Rule) bool) (best Rule, found bool) {
	for _, r := range rules {
		if r.Kind == kind && (!found || r.Verdict < best.Verdict) && matches(r) {
			best, found = r, true
		}
	}
	return best, found
}
