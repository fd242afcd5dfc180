package agenttool

import (
	"context"
	"slices"
	"sync"
)

// Slots bounds how many subagents of one task work at once.
type Slots struct {
	Parallel int

	mu sync.Mutex
	// live holds every subagent that has not ended, oldest first. The first Parallel of them work; the rest queue.
	live []*Slot
}

// Slot is one subagent's place in the queue, and then at work.
type Slot struct {
	slots *Slots
	run   string
	// ctx ends when this run alone is stopped, and with its task.
	ctx    context.Context
	cancel context.CancelCauseFunc
	ready  chan struct{}
}

// Join never waits. One Leave follows each.
func (t *Slots) Join(ctx context.Context, run string) *Slot {
	s := &Slot{slots: t, run: run, ready: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live = append(t.live, s); len(t.live) <= t.Parallel {
		close(s.ready)
	}
	return s
}

// Wait reports false if the run is stopped before it may work.
func (s *Slot) Wait() bool {
	select {
	case <-s.ready:
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

// Leave lets the next in the queue work.
func (s *Slot) Leave() {
	t := s.slots
	s.cancel(nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.Index(t.live, s)
	t.live = slices.Delete(t.live, at, at+1)
	if at < t.Parallel && len(t.live) >= t.Parallel {
		close(t.live[t.Parallel-1].ready)
	}
}

// Stop tells one subagent to end, whether it is queued or at work. Any goroutine may call it.
func (t *Slots) Stop(run string, cause error) (found bool) {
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
