package tally

import (
	"slices"
	"time"

	"github.com/cordon/cordon/traces"
)

// Sighting is the first time that a run saw a secret, was refused it or could reach it.
type Sighting struct {
	State  string `json:"state"`
	Source string `json:"source"`
	// Fingerprint is empty if the value is unknown.
	Fingerprint string    `json:"fingerprint"`
	Inferred    bool      `json:"inferred"`
	Run         string    `json:"run"`
	Agent       string    `json:"agent"`
	Seq         int       `json:"seq"`
	Time        time.Time `json:"time"`
}

// Words is the state, marked if it is an inference.
func (s Sighting) Words() string {
	if s.Inferred {
		return s.State + " (inferred)"
	}
	return s.State
}

// Secrets lists sightings.
type Secrets struct {
	Rows   []Sighting
	listed map[Sighting]bool
}

// Sort puts the rows of all runs in order of time.
func (s *Secrets) Sort() {
	slices.SortStableFunc(s.Rows, func(a, b Sighting) int { return a.Time.Compare(b.Time) })
}

// Add takes the next event.
func (s *Secrets) Add(run traces.Run, e traces.Event) {
	b, ok := e.Body.(traces.Secret)
	if !ok {
		return
	}
	if s.listed == nil {
		s.listed = map[Sighting]bool{}
	}
	if len(b.Fingerprints) == 0 {
		b.Fingerprints = []string{""}
	}
	for _, fingerprint := range b.Fingerprints {
		row := Sighting{State: b.State, Source: b.Source, Fingerprint: fingerprint, Inferred: b.Inferred, Run: run.ID, Agent: run.Agent}
		if !s.listed[row] {
			s.listed[row] = true
			row.Seq, row.Time = e.Seq, e.Time
			s.Rows = append(s.Rows, row)
		}
	}
}
