// Package mask replaces the values of secrets in text, in time that does not grow with their number.
//
// It finds exact values only: an encoded secret passes, and so does a part of
// one unless the caller says that the text was cut.
package mask

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// minLength spares ordinary words: local servers take keys such as "x" or "ollama", which guard nothing.
	minLength = 8
	fileLabel = "[masked secret]"
)

var providerVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CORDON_SEAL_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY",
	"OLLAMA_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
	"BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY", "TAVILY_API_KEY",
}

// Set holds secrets, and never forgets one. It is safe for concurrent use.
type Set struct {
	*store
	watch *watch // nil unless the Set is from Watched
}

type store struct {
	current atomic.Pointer[matcher]

	mu      sync.Mutex
	labels  map[string]string // by value
	sources map[string]string // by value
	files   map[string][]string
}

// Variables returns the set of the providers' keys, and of the values of further variables.
func Variables(getenv func(string) string, names ...string) *Set {
	s := &Set{store: &store{labels: map[string]string{}, sources: map[string]string{}}}
	for _, name := range append(names[:len(names):len(names)], providerVariables...) {
		for _, value := range VariableValues(getenv, []string{name})["$"+name] {
			s.labels[value], s.sources[value] = "[masked "+name+"]", "$"+name
		}
	}
	s.current.Store(newMatcher(s.labels))
	return s
}

// VariableValues returns what is masked of each variable, under "$" and its name.
func VariableValues(getenv func(string) string, names []string) map[string][]string {
	values := map[string][]string{}
	for _, name := range names {
		// Line by line, since a tool may put a number before each.
		for line := range strings.Lines(getenv(name)) {
			if value := strings.TrimSpace(line); len(value) >= minLength {
				values["$"+name] = append(values["$"+name], value)
			}
		}
	}
	return values
}

// Add takes in values from secret files.
func (s *Set) Add(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.labels)
	for _, value := range values {
		if value != "" && s.labels[value] == "" {
			s.labels[value] = fileLabel
		}
	}
	if len(s.labels) > before {
		s.current.Store(newMatcher(s.labels))
	}
}

func (s *Set) empty() bool { return len(s.current.Load().labels) == 0 }

// Text returns text with each secret replaced by a label. Secrets that overlap share one.
func (s *Set) Text(text string) string {
	if s.empty() {
		return text
	}
	var masked strings.Builder
	w := s.Writer(&masked)
	_, _ = io.WriteString(w, text) // A Builder cannot fail.
	w.Flush(false)
	return masked.String()
}

// Introduced returns a label that after holds more often than before does, or "".
func (s *Set) Introduced(before, after string) string {
	for _, label := range s.current.Load().labels {
		if strings.Count(after, label) > strings.Count(before, label) {
			return label
		}
	}
	return ""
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
