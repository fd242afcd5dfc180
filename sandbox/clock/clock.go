// Package clock has timers that stand still while the program is suspended, so that the time
// between Ctrl-Z and fg counts against no limit. A process has one clock.
package clock

import (
	"context"
	"errors"
	"sync"
	"time"
)

// recheck is the least time between a timer's looks at a stopped clock.
const recheck = 50 * time.Millisecond

var (
	mu sync.Mutex
	// zero moves forward by the length of each stop.
	zero = time.Now()
	// stops counts the callers that hold the clock still, since stoppedAt.
	stops     int
	stoppedAt time.Time
)

// Stop holds every timer of the process still, until restart is called.
func Stop() (restart func()) {
	mu.Lock()
	defer mu.Unlock()
	if stops++; stops == 1 {
		stoppedAt = time.Now()
	}
	return sync.OnceFunc(func() {
		mu.Lock()
		defer mu.Unlock()
		if stops--; stops == 0 {
			zero = zero.Add(time.Since(stoppedAt))
		}
	})
}

// now needs mu.
func now() time.Duration {
	if stops > 0 {
		return stoppedAt.Sub(zero)
	}
	return time.Since(zero)
}

// Timer is a time.Timer on this clock.
type Timer struct {
	f func()
	// The rest is under mu.
	wall         *time.Timer
	began, after time.Duration
	armed        bool
}

// AfterFunc calls f in its own goroutine once the clock has run for d.
func AfterFunc(d time.Duration, f func()) *Timer {
	mu.Lock()
	defer mu.Unlock()
	t := &Timer{f: f, began: now(), after: d, armed: true}
	t.wall = time.AfterFunc(d, t.fire)
	return t
}

func (t *Timer) fire() {
	if t.due() {
		t.f()
	}
}

func (t *Timer) due() bool {
	mu.Lock()
	defer mu.Unlock()
	switch left := t.after - (now() - t.began); {
	case !t.armed:
	case stops > 0:
		t.wall.Reset(max(left, recheck))
	case left > 0:
		t.wall.Reset(left)
	default:
		t.armed = false
		return true
	}
	return false
}

// Reset makes the timer fire after d from now.
func (t *Timer) Reset(d time.Duration) {
	mu.Lock()
	defer mu.Unlock()
	t.began, t.after, t.armed = now(), d, true
	t.wall.Reset(d)
}

// Stop keeps the timer from firing.
func (t *Timer) Stop() {
	mu.Lock()
	defer mu.Unlock()
	t.armed = false
	t.wall.Stop()
}

// WithTimeout returns a context that is cancelled with cause once the clock has run for d.
func WithTimeout(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if d <= 0 {
		cancel(cause)
	}
	timer := AfterFunc(d, func() { cancel(cause) })
	return timed{ctx, cause}, func() {
		timer.Stop()
		cancel(nil)
	}
}

// timed reports its own timeout as any context with a deadline does.
type timed struct {
	context.Context
	cause error
}

func (t timed) Err() error {
	err := t.Context.Err()
	if err != nil && errors.Is(context.Cause(t.Context), t.cause) {
		return context.DeadlineExceeded
	}
	return err
}
