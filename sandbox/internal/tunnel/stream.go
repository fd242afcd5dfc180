package tunnel

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Stream is one connection. Closing it wakes its reader and its writer.
type Stream struct {
	// To is the address that the opening end asked for.
	To netip.AddrPort

	tunnel  *Tunnel
	id      uint64
	closing sync.Once

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// credit is how much may be sent.
	credit int
	// ended means that no more data will come, and broken that none can be sent either.
	ended, broken bool
}

func (s *Stream) receive(f *wire.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	switch {
	case f.Close, s.unread.Len()+len(f.Data) > s.tunnel.in, f.Taken < 0, f.Taken > s.tunnel.out-s.credit:
		s.broken = true
	case !s.broken:
		s.unread.Write(f.Data)
		s.credit += f.Taken
		s.ended = s.ended || f.End
	}
}

// Read returns all that arrived before the other end closed.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && !s.ended && !s.broken {
		s.changed.Wait()
	}
	n, err := s.unread.Read(p)
	if err != nil && !s.ended {
		err = net.ErrClosed
	}
	s.mu.Unlock()
	if n > 0 {
		s.tunnel.send(&wire.Frame{Stream: s.id, Taken: n})
	}
	return n, err
}

func (s *Stream) Write(p []byte) (sent int, err error) {
	for sent < len(p) {
		n := s.reserve(min(len(p)-sent, maxFrame))
		if n == 0 {
			return sent, io.ErrClosedPipe
		}
		s.tunnel.send(&wire.Frame{Stream: s.id, Data: p[sent : sent+n]})
		sent += n
	}
	return sent, nil
}

// reserve waits for credit, and takes up to most of it. It is zero on a broken stream.
func (s *Stream) reserve(most int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.credit == 0 && !s.broken {
		s.changed.Wait()
	}
	if s.broken {
		return 0
	}
	n := min(most, s.credit)
	s.credit -= n
	return n
}

// CloseWrite tells the other end that no more data will come.
func (s *Stream) CloseWrite() error {
	s.tunnel.send(&wire.Frame{Stream: s.id, End: true})
	return nil
}

// Close ends the connection. The other end can still read what was sent.
func (s *Stream) Close() error {
	s.closing.Do(func() {
		end := &wire.Frame{Stream: s.id, Close: true}
		s.receive(end)
		s.tunnel.send(end)
		s.tunnel.remove(s.id)
	})
	return nil
}

// Join copies between the stream and a connection until both have ended, and closes them.
func (s *Stream) Join(conn *net.TCPConn) {
	defer s.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		// After a failed write an answer may still be unread, so only the other direction closes.
		_ = copyFrames(s, conn)
		_ = s.CloseWrite()
	}()
	if copyFrames(conn, s) == nil && conn.CloseWrite() == nil {
		go func() { s.waitUntilBroken(); conn.Close() }()
		<-sent
	}
	conn.Close()
}

// copyFrames copies a whole frame at a time. The wrappers hide a connection's own, smaller, way to copy.
func copyFrames(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, maxFrame))
	return err
}

func (s *Stream) waitUntilBroken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.broken {
		s.changed.Wait()
	}
}
