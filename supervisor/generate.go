package supervisor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

const (
	transientTries = 6
	limitedTries   = 12
	firstBackoff   = 500 * time.Millisecond
	maxBackoff     = time.Minute
	// maxRetryAfter tells a pause from an outage, which the user should hear of at once.
	maxRetryAfter = 15 * time.Minute
)

// generate is the only way to a model. It keeps to the task's budget, counts what the reply
// used, and repeats a request that may yet succeed. A failed attempt yields no call, so none runs twice.
func (r *run) generate(ctx context.Context, request model.Request) (model.Reply, error) {
	for attempt := 1; ; attempt++ {
		if err := r.awaitClearance(ctx); err != nil {
			return model.Reply{}, err
		}
		request.OnDelta = r.streamer(request)
		reply, err := r.model.Generate(ctx, request)
		if err == nil || reply.Usage.Input > 0 { // A reply that ran out of context is billed too.
			r.charge(reply.Usage)
		}
		if err == nil {
			return reply, r.passOn(reply.Warning)
		}
		if err := r.backOff(ctx, attempt, err); err != nil {
			return model.Reply{}, err
		}
	}
}

// awaitClearance sits out the waits that other runs were given, and then checks the budget.
func (r *run) awaitClearance(ctx context.Context) error {
	for {
		left := r.tree.cooldowns.left(r.modelName)
		if err := r.tree.budget.check(r.Limits); err != nil || left <= 0 {
			return err
		}
		if err := r.pause(ctx, 0, stagger(left), "another run was told to slow down"); err != nil {
			return err
		}
	}
}

// backOff waits after a failed attempt, or returns the error that ends the request.
func (r *run) backOff(ctx context.Context, attempt int, err error) error {
	failure, known := errors.AsType[*model.Error](err)
	switch {
	case !known || ctx.Err() != nil || tries(failure.Fault) == 1:
		return fmt.Errorf("%w: %w", ErrProvider, err)
	case attempt >= tries(failure.Fault):
		return fmt.Errorf("%w %d times: %w", ErrProvider, attempt, err)
	case failure.RetryAfter > maxRetryAfter:
		return fmt.Errorf("%w and asks for a wait of %s: %w", ErrProvider, failure.RetryAfter.Round(time.Second), err)
	}
	wait := max(backoff(attempt), stagger(failure.RetryAfter))
	if failure.Fault == model.RateLimited || failure.RetryAfter > 0 {
		r.tree.cooldowns.extend(r.modelName, wait)
	}
	return r.pause(ctx, attempt, wait, failure.Cause)
}

func tries(fault model.Fault) int {
	switch fault {
	case model.Transient:
		return transientTries
	case model.RateLimited:
		return limitedTries
	default:
		return 1
	}
}

// backoff doubles with each attempt, less a random part of up to half.
func backoff(attempt int) time.Duration {
	full := min(firstBackoff<<(attempt-1), maxBackoff)
	return full - rand.N(full/2)
}

// stagger lengthens a wait a little, so that runs do not all return at one instant.
func stagger(wait time.Duration) time.Duration { return wait + rand.N(min(wait/4, 2*time.Second)+1) }

func (r *run) pause(ctx context.Context, attempt int, wait time.Duration, cause string) error {
	err := r.record(traces.ModelWait{Turn: r.turns, Model: r.modelName, Attempt: attempt, WaitMS: wait.Milliseconds(), Cause: cause})
	if err != nil {
		return err
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// passOn shows an adapter's warning, once for each run.
func (r *run) passOn(warning string) error {
	if warning == "" || r.bill.warned {
		return nil
	}
	r.bill.warned = true
	return r.record(traces.Notice{Text: warning})
}

// cooldowns says until when each model must be left alone.
type cooldowns struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (h *cooldowns) left(name string) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Until(h.until[name])
}

func (h *cooldowns) extend(name string, wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.until == nil {
		h.until = map[string]time.Time{}
	}
	if end := time.Now().Add(wait); end.After(h.until[name]) {
		h.until[name] = end
	}
}
