// Package mask replaces the values of secrets in text.
//
// It finds exact values only: an encoded or partial secret passes.
package mask

import (
	"cmp"
	"slices"
	"strings"
)

// minLength spares ordinary words: local servers take keys such as "x" or "ollama", which guard nothing.
const minLength = 8

var providerVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "GOOGLE_API_KEY",
	"OLLAMA_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
}

type secret struct{ value, label string }

// Set is a fixed set of secrets, safe for concurrent use.
type Set struct {
	// secrets has the longest first, so that one which contains another is masked whole.
	secrets []secret
}

// ProviderKeys returns the set of the model providers' keys in an environment.
func ProviderKeys(getenv func(string) string) *Set {
	var s Set
	for _, name := range providerVariables {
		if value := strings.TrimSpace(getenv(name)); len(value) >= minLength {
			s.secrets = append(s.secrets, secret{value, "[masked " + name + "]"})
		}
	}
	slices.SortStableFunc(s.secrets, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	return &s
}

// Text returns text with each secret replaced by a label that names it.
func (s *Set) Text(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret.value, secret.label)
	}
	return text
}

// Error masks err's message and keeps what errors.Is finds in it. It returns nil for nil.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{s.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
