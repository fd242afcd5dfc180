package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cordon/cordon/traces"
)

// Outcome is how a run ended.
type Outcome struct {
	// Run is the run's id.
	Run string
	// Answer is the final answer or, for a run that ended early, the last that it said.
	Answer string
	// Reason says why Status is not traces.Done.
	Reason string
	Status traces.Status
}

// fallShort lets the run go on, but it can no longer end as done.
func (r *run) fallShort(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.shortfalls) < maxShortfalls && !slices.Contains(r.shortfalls, reason) {
		r.shortfalls = append(r.shortfalls, reason)
	}
}

// judge turns the error that ended the work into an outcome. It returns an error only for a failed run.
func (r *run) judge(ctx context.Context, err error) (Outcome, error) {
	interrupted := err != nil && ctx.Err() != nil
	if interrupted {
		err = context.Cause(ctx) // Whatever else broke, it broke because of this.
	}
	outcome := Outcome{Run: r.id, Answer: r.answer, Status: traces.Incomplete}
	reasons := r.shortfalls
	var limit incompleteError
	switch {
	case errors.As(err, &limit):
		reasons, err = append([]string{limit.Error()}, reasons...), nil
	case errors.Is(err, errStoppedByUser):
		outcome.Status, reasons, err = traces.Stopped, []string{"the user stopped it; do not start it again unasked"}, nil
	case interrupted:
		outcome.Status, reasons, err = traces.Stopped, []string{"stopped before it finished"}, nil
	case err != nil:
		outcome.Status, reasons = traces.Failed, append([]string{err.Error()}, reasons...)
	case len(reasons) == 0:
		outcome.Status = traces.Done
	}
	outcome.Reason = strings.Join(reasons, "; ")
	return outbound(r, outcome), r.secrets.Error(err)
}
