package tunnel

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
)

// A stream to a service of the user's loopback starts with one of these bytes from the supervisor.
const (
	denied byte = iota // first, so that a stream which breaks grants nothing
	unanswered
	connected
)

// Dial opens a stream to a service of the supervisor's loopback. Its error is one that connect could give.
func (t *Tunnel) Dial(to netip.AddrPort) (*Stream, error) {
	s, outcome := t.Open(to), []byte{denied}
	if _, _ = io.ReadFull(s, outcome); outcome[0] == connected {
		return s, nil
	}
	if s.Close(); outcome[0] == unanswered {
		return nil, syscall.ECONNREFUSED
	}
	return nil, syscall.EACCES
}

// Answer serves the other end's Dial with the outcome of dial, and closes the stream.
func (s *Stream) Answer(dial func(netip.AddrPort) (*net.TCPConn, error)) {
	defer s.Close()
	conn, err := dial(s.To)
	// On a broken stream Join only closes the connection.
	if s.Connected(err); err == nil {
		s.Join(conn)
	}
}

// Connected tells the other end's Dial how connecting went.
func (s *Stream) Connected(err error) {
	outcome := denied
	if _, failed := errors.AsType[*net.OpError](err); failed {
		outcome = unanswered
	} else if err == nil {
		outcome = connected
	}
	_, _ = s.Write([]byte{outcome}) // The next read or write finds a broken stream too.
}
