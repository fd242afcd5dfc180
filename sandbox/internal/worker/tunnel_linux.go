package worker

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/cordon/cordon/sandbox/internal/tunnel"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// openTunnel takes the user's connections to writers' listeners, and stands in for the proxy on the run's own loopback.
func (w *worker) openTunnel() error {
	if !w.setup.Private || w.setup.Writer == nil {
		return nil
	}
	// After an error the main loop will find the stream closed.
	w.tunnel = tunnel.New(tunnel.Worker, func(f *wire.Frame) { _ = w.conn.Send(wire.Reply{Frame: f}) }, w.connectUser)
	if w.setup.Writer.Proxy == 0 {
		return nil
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: w.setup.Writer.Proxy})
	if err != nil {
		return fmt.Errorf("listen for the proxy's clients: %w", err)
	}
	go w.tunnel.Serve(listener, netip.AddrPort{})
	return nil
}

func (w *worker) connectUser(s *tunnel.Stream) {
	defer s.Close()
	if !w.gate.Published(s.To) {
		return
	}
	if conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(s.To)); err == nil {
		s.Join(conn)
	}
}
