package mask

import (
	"maps"
	"slices"
	"sync"
)

// watch holds the values that one view of a Set has masked.
type watch struct {
	mu    sync.Mutex
	seen  map[string]bool
	fresh []masked
}

// masked is a value, with the name of its format if that is how it was found.
type masked struct{ value, format string }

// Watched returns a view of the same secrets that remembers which of them it masks.
func (s *Set) Watched() *Set { return &Set{store: s.store, watch: &watch{seen: map[string]bool{}}} }

func (w *watch) note(value, format string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.seen[value] {
		w.seen[value] = true
		w.fresh = append(w.fresh, masked{value, format})
	}
}

// Sightings returns, by source, the values that a watched view first masked since the last call.
func (s *Set) Sightings() map[string][]string {
	s.watch.mu.Lock()
	fresh := s.watch.fresh
	s.watch.fresh = nil
	s.watch.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	bySource := map[string][]string{}
	for _, m := range fresh {
		source := s.sources[m.value]
		if source == "" && m.format != "" {
			source = "format:" + m.format
		}
		bySource[source] = append(bySource[source], m.value)
	}
	return bySource
}

// AddFiles takes in the secret files that exist now, with the values of each. It keeps the map.
// A value that is an ordinary word is masked only where it stands as a credential.
func (s *Set) AddFiles(files map[string][]string) {
	var all []string
	s.mu.Lock()
	s.files = files
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for _, value := range files[path] {
			if s.sources[value] == "" {
				s.sources[value] = path
			}
		}
		all = append(all, files[path]...)
	}
	s.mu.Unlock()
	s.add(all, asCredential)
}

// Files returns what AddFiles was last given. The caller must not change it.
func (s *Set) Files() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files
}
