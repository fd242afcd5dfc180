package report

import (
	"fmt"
	"time"

	"github.com/cordon/cordon/traces"
)

// Verification is the result of verify, in words. The zero value is not a pass.
type Verification struct {
	Passed          bool
	Summary         string
	Notes, Problems []string
}

// Verified puts a result into words.
func Verified(v traces.Verification) Verification {
	said := Verification{
		Passed:  len(v.Problems) == 0,
		Summary: fmt.Sprintf("%d of %d traces have a whole chain and a seal that checks. Events: %d. Problems: %d.", v.Sealed, v.Traces, v.Events, len(v.Problems)),
	}
	for _, problem := range v.Problems {
		said.Problems = append(said.Problems, problem.String())
	}
	for _, key := range v.Keys {
		said.Notes = append(said.Notes, "Public key: "+key)
	}
	for _, p := range v.Pruned {
		said.Notes = append(said.Notes, fmt.Sprintf("Session %s was pruned by %s at %s.", p.Session, p.By, p.Time.UTC().Format(time.DateTime)))
	}
	for _, note := range v.Notes {
		said.Notes = append(said.Notes, "Note: "+note)
	}
	return said
}
