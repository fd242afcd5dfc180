package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// errStopped is the cause when one run is ended on purpose.
var errStopped = errors.New("stopped on purpose")

var errStoppedByUser = fmt.Errorf("%w by the user", errStopped)

// tree is what the runs of one task share.
type tree struct {
	setup
	dispatches atomic.Int64
	parallel   int
	budget     budget
	cooldowns  cooldowns

	mu sync.Mutex
	// live holds every subagent that has not ended, oldest first. The first parallel of them work; the rest queue.
	live []*seat
}

// seat is one subagent's place in its tree.
type seat struct {
	run string
	// ctx ends when this run alone is stopped, and with its task.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	admitted chan struct{}
}

// Stop tells one subagent of the current task to end, with its processes, and reports whether it was
// still going. Its caller goes on, and reads that the user stopped it. A whole task is stopped by its ctx.
func (s *Session) Stop(run string) bool {
	s.shared.mu.Lock()
	t := s.shared.working
	s.shared.mu.Unlock()
	return t != nil && t.end(run, errStoppedByUser)
}

// join never waits. One leave follows each.
func (t *tree) join(ctx context.Context, run string) *seat {
	s := &seat{run: run, admitted: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live = append(t.live, s); len(t.live) <= t.parallel {
		close(s.admitted)
	}
	return s
}

// wait reports false if the run is stopped before it may work.
func (s *seat) wait() bool {
	select {
	case <-s.admitted:
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

func (t *tree) leave(s *seat) {
	s.cancel(nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.Index(t.live, s)
	t.live = slices.Delete(t.live, at, at+1)
	if at < t.parallel && len(t.live) >= t.parallel {
		close(t.live[t.parallel-1].admitted)
	}
}

// stop tells one subagent to end, whether it is queued or at work. Any goroutine may call it.
func (t *tree) stop(run string) { t.end(run, errStopped) }

func (t *tree) end(run string, cause error) (found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.live {
		if s.run == run {
			s.cancel(cause)
			return true
		}
	}
	return false
}
