// Package tunnel carries connections over the stream between a worker and its
// supervisor, since a run with a network of its own has no other way: out to the proxy
// and to allowed services of the user's loopback, and in to the servers that writers start.
// A connection that nobody reads
// holds up no other message, and the other end cannot make this one hold more
// than a window for each of a bounded number of connections.
package tunnel

import (
	"net/netip"
	"sync"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

const (
	// window bounds the bytes of one connection that are sent and not yet read.
	window = 256 << 10
	// downloadWindow takes its place towards the worker, which can trust its sender. An engine's round trip is slow.
	downloadWindow = 2 << 20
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
	// in and out are the windows of the two directions.
	in, out int

	mu      sync.Mutex
	streams map[uint64]*Stream
	// lastID is odd at one end and even at the other.
	lastID uint64
	// accepted counts the streams that the other end has opened.
	accepted int
	closed   bool
}

// End tells the two ends apart.
type End uint64

// The ends of a tunnel.
const (
	Worker End = iota
	Supervisor
)

// New returns an end that sends its frames with send. accept gets each
// connection from the other end in a goroutine of its own, and must close it.
func New(end End, send func(*wire.Frame), accept func(*Stream)) *Tunnel {
	t := &Tunnel{send: send, accept: accept, slots: make(chan struct{}, maxStreams), streams: map[uint64]*Stream{}, lastID: uint64(end)}
	if t.in, t.out = window, downloadWindow; end == Worker {
		t.in, t.out = t.out, t.in
	}
	return t
}

// Open starts a connection, once there is room for one. The proxy needs no address.
func (t *Tunnel) Open(to netip.AddrPort) *Stream {
	t.slots <- struct{}{}
	t.mu.Lock()
	t.lastID += 2
	s := t.add(t.lastID, to)
	t.mu.Unlock()
	t.send(&wire.Frame{Stream: s.id, Open: true, To: to})
	return s
}

// Close breaks every connection, and any that is opened later.
func (t *Tunnel) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, s := range t.streams {
		s.receive(&wire.Frame{Close: true})
	}
}

func (t *Tunnel) ours(id uint64) bool { return id%2 == t.lastID%2 }

// Deliver takes a frame from the other end. It never waits, and never sends.
func (t *Tunnel) Deliver(f *wire.Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.streams[f.Stream]; s != nil {
		s.receive(f)
	} else if f.Open && !t.ours(f.Stream) && t.accepted < 2*maxStreams {
		t.accepted++
		go t.accept(t.add(f.Stream, f.To))
	}
}

func (t *Tunnel) add(id uint64, to netip.AddrPort) *Stream {
	s := &Stream{To: to, tunnel: t, id: id, credit: t.out, broken: t.closed}
	s.changed.L = &s.mu
	t.streams[id] = s
	return s
}

func (t *Tunnel) remove(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.streams, id)
	if t.ours(id) {
		<-t.slots
	} else {
		t.accepted--
	}
}
