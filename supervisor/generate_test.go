package supervisor

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

func (f turn) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	return f(ctx, request)
}

// asker is a run with a trace and no sandbox, so that it can wait on a fake clock.
func asker(b *bench, m turn) *run {
	b.OnEvent, b.Model = nil, m
	r := b.session().shared.newRoot(orchestrator(), "main")
	must(b.T, r.createTrace())
	b.Cleanup(func() { _ = r.trace.Close() })
	return r
}

func TestRetryPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		failure         model.Error
		failures, tries int
		least           time.Duration
	}{
		"broken once":     {model.Error{Fault: model.Transient}, 1, 2, firstBackoff / 2},
		"broken for good": {model.Error{Fault: model.Transient}, 99, transientTries, 7 * time.Second},
		"retry after":     {model.Error{Fault: model.RateLimited, RetryAfter: time.Minute}, 2, 3, 2 * time.Minute},
		"always limited":  {model.Error{Fault: model.RateLimited}, 99, limitedTries, 2 * time.Minute},
		"come tomorrow":   {model.Error{Fault: model.RateLimited, RetryAfter: 24 * time.Hour}, 1, 1, 0},
		"bad key":         {model.Error{Fault: model.BadKey}, 1, 1, 0},
		"unknown model":   {model.Error{Fault: model.UnknownModel}, 1, 1, 0},
		"no quota":        {model.Error{Fault: model.QuotaSpent, RetryAfter: time.Second}, 1, 1, 0},
		"context full":    {model.Error{Fault: model.ContextFull}, 1, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, asked, start := newBench(t, nil), 0, time.Now()
				_, err := asker(b, func(context.Context, model.Request) (model.Reply, error) {
					if asked++; asked <= c.failures {
						return model.Reply{}, &c.failure
					}
					return model.Reply{}, nil
				}).generate(t.Context(), model.Request{})
				if fails := c.failures >= c.tries; errors.Is(err, ErrProvider) != fails || errors.Is(err, &c.failure) != fails {
					t.Errorf("got %v", err)
				}
				if waits := bodies[traces.ModelWait](b); asked != c.tries || len(waits) != c.tries-1 || time.Since(start) < c.least {
					t.Errorf("%d tries in %s, with waits %+v", asked, time.Since(start), waits)
				}
			})
		})
	}
}

func TestRunsShareTheWaitForOneModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := newBench(t, nil), time.Now()
		first := asker(b, func(context.Context, model.Request) (model.Reply, error) {
			return model.Reply{}, &model.Error{Fault: model.RateLimited, RetryAfter: time.Minute}
		})
		ctx, cancel := context.WithCancel(t.Context())
		var group sync.WaitGroup
		group.Go(func() { _, _ = first.generate(ctx, model.Request{}) })
		synctest.Wait()
		cancel()
		group.Wait()
		same, other := asker(b, say("hi")), asker(b, say("hi"))
		same.tree, other.tree, other.modelName = first.tree, first.tree, "test:other"
		if _, err := other.generate(t.Context(), model.Request{}); err != nil || time.Since(start) > 0 {
			t.Errorf("another model waited %s: %v", time.Since(start), err)
		}
		if _, err := same.generate(t.Context(), model.Request{}); err != nil || time.Since(start) < time.Minute {
			t.Errorf("the same model waited only %s: %v", time.Since(start), err)
		}
	})
}
