package sandbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/cordon/cordon/sandbox/internal/egress"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// HostRequest is a connection that waits at the proxy, to a host that Spec.Hosts does not allow.
type HostRequest struct {
	// Authority is HOST:PORT.
	Authority string
	// AddressOf is set where that is a private address, to the name that resolved to it.
	AddressOf string
	// Writers lists the writing commands that are running, the oldest first. There is at least one.
	// They share the proxy, so the connection may be that of any.
	Writers []Writer
}

// Writer is a running command that may use the proxy.
type Writer struct {
	// Number tells it from every other command of its box. ID is Command.ID.
	Number uint64
	ID     string
	// Line is its script, or its arguments joined by spaces.
	Line string
}

var errGaveUp = errors.New("the command ended while the user was being asked; run it again to ask again")

// askHost puts the proxy's question to Spec.AskHost, and withdraws it when the commands that it is about have ended.
func (b *Box) askHost(ctx context.Context, q egress.Question) error {
	writers := b.noteWaiting(q.Authority, 1, nil)
	if len(writers) == 0 {
		return errors.New("no writing command is running")
	}
	defer b.noteWaiting(q.Authority, -1, writers)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for _, j := range writers {
			select {
			case <-j.ended:
			case <-ctx.Done():
			}
		}
		cancel(errGaveUp)
	}()
	request := HostRequest{Authority: q.Authority, AddressOf: q.AddressOf}
	for _, j := range writers {
		request.Writers = append(request.Writers, Writer{Number: j.id, ID: j.call, Line: j.line})
	}
	return b.spec.AskHost(ctx, request)
}

// noteWaiting counts a connection that waits, against some writers or, given none, all that are running.
func (b *Box) noteWaiting(authority string, change int, writers []*job) []*job {
	b.mu.Lock()
	defer b.mu.Unlock()
	if writers == nil {
		for _, j := range b.jobs {
			if j.writer {
				writers = append(writers, j)
			}
		}
		slices.SortFunc(writers, func(a, b *job) int { return cmp.Compare(a.id, b.id) })
	}
	for _, j := range writers {
		if j.waiting[authority] += change; j.waiting[authority] == 0 {
			delete(j.waiting, authority)
		}
	}
	return writers
}

// gaveUpOn lists the connections that a command did not wait for.
func (j *job) gaveUpOn() (refused []wire.Refusal) {
	j.box.mu.Lock()
	defer j.box.mu.Unlock()
	for _, authority := range slices.Sorted(maps.Keys(j.waiting)) {
		refused = append(refused, wire.Refusal{Kind: "network", Op: "connect", Target: authority, Reason: errGaveUp.Error()})
	}
	return refused[:min(len(refused), maxProxyRefusals)]
}

// HoldTimeouts keeps the time until release from counting against any Command.Timeout. The commands run on.
func (b *Box) HoldTimeouts() (release func()) {
	if b.await(context.Background()) != nil {
		return func() {}
	}
	hold := b.enlist(&job{})
	hold.send(wire.Request{HoldClock: true})
	return sync.OnceFunc(func() { hold.send(wire.Request{Cancel: true}) })
}
