package supervisor

import (
	"context"
	"sync"

	"github.com/cordon/cordon/traces"
)

// eventQueue hands events to a reader in order. It has no bound, so that a slow reader never holds up a run.
type eventQueue struct {
	deliver func(traces.Event)

	mu      sync.Mutex
	waiting []func()
	busy    bool
}

func (q *eventQueue) publish(event traces.Event) {
	if q.deliver != nil {
		q.push(func() { q.deliver(event) })
	}
}

// flush waits until the events published so far have been delivered, or ctx ends.
func (q *eventQueue) flush(ctx context.Context) {
	reached := make(chan struct{})
	q.push(func() { close(reached) })
	select {
	case <-reached:
	case <-ctx.Done():
	}
}

func (q *eventQueue) push(step func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, step)
	if !q.busy {
		q.busy = true
		go q.drain()
	}
}

func (q *eventQueue) drain() {
	for steps := q.take(); len(steps) > 0; steps = q.take() {
		for _, step := range steps {
			step()
		}
	}
}

func (q *eventQueue) take() []func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	steps := q.waiting
	q.waiting, q.busy = nil, len(steps) > 0
	return steps
}
