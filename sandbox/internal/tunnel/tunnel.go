// Package tunnel carries connections over the stream between a worker and its
// supervisor, since a container has no network. A connection that nobody reads
// holds up no other message, and the other end cannot make this one hold more
// than a window for each of a bounded number of connections.
package tunnel

import (
	"sync"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

const (
	// window bounds the bytes of one connection that are sent and not yet read.
	window = 256 << 10
	// maxFrame keeps a download from delaying the stream's other messages.
	maxFrame = 64 << 10
	// maxStreams is what one end opens at once. The other takes twice that, as it learns of ends late.
	maxStreams = 512
)

// Tunnel is one end. It is safe for concurrent use.
type Tunnel struct {
	send   func(*wire.Frame)
	accept func(*Stream)
	slots  chan struct{}

	mu      sync.Mutex
	streams map[uint64]*Stream
	lastID  uint64
}

// New returns an end that sends its frames with send. The supervisor's has an
// accept, which gets each connection in a goroutine of its own and must close it.
func New(send func(*wire.Frame), accept func(*Stream)) *Tunnel {
	return &Tunnel{send: send, accept: accept, slots: make(chan struct{}, maxStreams), streams: map[uint64]*Stream{}}
}

// Open starts a connection from the worker's end, once there is room for one.
func (t *Tunnel) Open() *Stream {
	t.slots <- struct{}{}
	t.mu.Lock()
	t.lastID++
	s := t.add(t.lastID)
	t.mu.Unlock()
	t.send(&wire.Frame{Stream: s.id, Open: true})
	return s
}

// Deliver takes a frame from the other end. It never waits, and never sends.
func (t *Tunnel) Deliver(f *wire.Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.streams[f.Stream]; s != nil {
		s.receive(f)
	} else if f.Open && t.accept != nil && len(t.streams) < 2*maxStreams {
		go t.accept(t.add(f.Stream))
	}
}

func (t *Tunnel) add(id uint64) *Stream {
	s := &Stream{tunnel: t, id: id, credit: window}
	s.changed.L = &s.mu
	t.streams[id] = s
	return s
}

func (t *Tunnel) remove(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.streams, id)
	if t.accept == nil {
		<-t.slots
	}
}
