// Package queue hands values to one reader, in order. It has no bound, so that a slow reader never holds up a run.
// It touches nothing but memory.
package queue

import (
	"sync"
)

// Queue is safe for concurrent use, and its zero value is empty.
type Queue[T any] struct {
	mu      sync.Mutex
	waiting []T
	// reading is set from the Push that wakes the reader until its Take finds nothing.
	reading bool
}

// Push never waits. It reports whether the reader must be woken, which is to call Take until that returns nothing.
func (q *Queue[T]) Push(value T) (wake bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wake = !q.reading
	q.waiting, q.reading = append(q.waiting, value), true
	return wake
}

// Take returns all that is waiting.
func (q *Queue[T]) Take() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	values := q.waiting
	q.waiting, q.reading = nil, len(values) > 0
	return values
}
