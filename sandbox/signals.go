package sandbox

import (
	"context"
	"errors"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

const (
	// pauseTime bounds the wait for a worker to say that its commands stand still.
	pauseTime = 5 * time.Second
	// stallTime bounds it where the answer is stuck behind output that nobody reads.
	stallTime = 250 * time.Millisecond
)

// Signal, as the cause with which a command's context is cancelled, is what the command
// is sent in place of SIGTERM.
type Signal syscall.Signal

func (s Signal) Error() string { return "signal: " + syscall.Signal(s).String() }

func signalFor(ctx context.Context) int {
	if s, ok := errors.AsType[Signal](context.Cause(ctx)); ok {
		return int(s)
	}
	return int(syscall.SIGTERM)
}

// live holds this process's started boxes, since job control is about a whole process.
// A pause holds the lock throughout, so that no box starts work meanwhile.
var live = struct {
	sync.Mutex
	boxes map[*Box]bool
}{boxes: map[*Box]bool{}}

// serve receives from the worker, and lists the box as live for as long.
func (b *Box) serve() {
	live.Lock()
	defer live.Unlock()
	live.boxes[b] = true
	go func() {
		b.receive()
		live.Lock()
		defer live.Unlock()
		delete(live.boxes, b)
	}()
}

// Pause stops every command and file change of every box in this process, and the timers of package
// clock. It then calls during, and lets them all go on. A command can neither refuse nor end the pause.
func Pause(during func()) {
	live.Lock()
	defer live.Unlock()
	defer clock.Stop()()
	var waiting sync.WaitGroup
	for b := range live.boxes {
		j := b.enlist(&job{paused: make(chan struct{}, 1)})
		j.send(wire.Request{Pause: true})
		defer j.send(wire.Request{Cancel: true})
		waiting.Go(j.awaitPause)
	}
	waiting.Wait()
	during()
}

func (j *job) awaitPause() {
	for range pauseTime / stallTime {
		select {
		case <-j.paused:
			return
		case <-j.box.ended:
			return
		case <-time.After(stallTime):
			if j.box.writing.Load() {
				return
			}
		}
	}
}

// KillCommands kills every command of every box in this process, with no time to clean up.
func KillCommands() {
	live.Lock()
	defer live.Unlock()
	for b := range live.boxes {
		b.mu.Lock()
		jobs := maps.Clone(b.jobs)
		b.mu.Unlock()
		for _, j := range jobs {
			if j.command {
				j.send(wire.Request{Cancel: true})
			}
		}
	}
}
