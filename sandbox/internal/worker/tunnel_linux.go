package worker

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"

	"github.com/cordon/cordon/sandbox/internal/tunnel"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// openTunnel takes the user's connections to writers' listeners, and stands in for the proxy on a container's loopback.
func (w *worker) openTunnel() error {
	if w.setup.Writer == nil {
		return nil
	}
	// After an error the main loop will find the stream closed.
	w.tunnel = tunnel.New(tunnel.Worker, func(f *wire.Frame) { _ = w.conn.Send(wire.Reply{Frame: f}) }, w.connectUser)
	if !w.setup.Container {
		return nil
	}
	listener, err := listenForProxy(w.setup.Writer)
	if err == nil {
		go w.tunnel.Serve(listener, netip.AddrPort{})
	}
	return err
}

func listenForProxy(writer *wire.Tier) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: writer.Proxy})
	if err != nil {
		return nil, fmt.Errorf("listen for the proxy's clients: %w", err)
	}
	return listener, nil
}

// handOverProxy gives the supervisor the proxy's listener in a view, so that downloads do not cross the stream.
func handOverProxy(writer *wire.Tier) error {
	listener, err := listenForProxy(writer)
	if err != nil {
		return err
	}
	defer listener.Close()
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Control(func(fd uintptr) { sent = wire.SendFile(wire.HandoverFD, int(fd)) })
	return cmp.Or(err, sent)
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
