package gate

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/cordon/cordon/sandbox/internal/listeners"
	"github.com/cordon/cordon/sandbox/internal/tunnel"
	"golang.org/x/sys/unix"
)

// pairTimeout is for a socket that its owner has kept from completing a connection.
const pairTimeout = 10 * time.Second

// service returns the address of the user's loopback that a TCP connection is for. It is false unless
// the tier may reach something at that port, and the run itself has no listener there on any address.
func (c *call) service(s *socket, a address) (netip.AddrPort, bool) {
	to, err := a.internet()
	if err != nil || s.kind != unix.SOCK_STREAM || a.family() != s.family || !local(to.Addr()) || to.Port() == 0 || int(to.Port()) == c.tier.Proxy ||
		!slices.ContainsFunc(c.tier.Services, func(at netip.AddrPort) bool { return at.Port() == 0 || at.Port() == to.Port() }) {
		return to, false
	}
	all, err := listeners.All()
	for number, at := range all {
		if at.Port() == to.Port() && (s.borrowed || !c.foreign(number)) {
			return to, false
		}
	}
	return loopbackOf(to), err == nil
}

// loopbackOf gives a wildcard address the meaning that it has in a connect.
func loopbackOf(to netip.AddrPort) netip.AddrPort {
	switch to.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(loopback4, to.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), to.Port())
	}
	return to
}

// connectService has the supervisor connect to a service, and then joins the command's socket to that connection.
// connect connects the socket, of which fd is a copy.
func (c *call) connectService(fd int, a address, to netip.AddrPort, connect func(address) error) error {
	if _, err := unix.Getpeername(fd); err == nil {
		return unix.EISCONN // Programs connect again to learn how the first attempt went.
	}
	if !slices.Contains(c.tier.Services, to) && !slices.Contains(c.tier.Services, netip.AddrPortFrom(to.Addr(), 0)) {
		c.noteCalled(to) // A client that was given "localhost" goes on to its other address.
		return unix.ECONNREFUSED
	}
	stream, err := c.Tunnel.Dial(to)
	if err != nil {
		return err
	}
	c.noteReached(to)
	// A listener at the service's own port would keep the run from using that, and be open to read-only commands.
	// This one is at any port, and takes only our socket.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: to.Addr().AsSlice()})
	if err != nil {
		stream.Close()
		return err
	}
	a = slices.Clone(a)
	binary.BigEndian.PutUint16(a[2:], listener.Addr().(*net.TCPAddr).AddrPort().Port())
	err = connect(a)
	from, _ := boundTo(fd) // After an error no caller matches.
	go joinCaller(listener, from, stream, err)
	return err
}

// joinCaller joins the stream to the connection from one address, unless its connect has failed.
func joinCaller(listener *net.TCPListener, from netip.AddrPort, stream *tunnel.Stream, connected error) {
	defer stream.Close()
	defer listener.Close()
	if connected != nil && connected != unix.EINPROGRESS || listener.SetDeadline(time.Now().Add(pairTimeout)) != nil { //nolint:errorlint // a bare errno
		return
	}
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		if peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort(); peer.Port() == from.Port() && peer.Addr().Unmap() == from.Addr() {
			listener.Close()
			stream.Join(conn)
			return
		}
		conn.Close()
	}
}

func (a *Actor) noteReached(to netip.AddrPort) {
	a.report.Lock()
	defer a.report.Unlock()
	if !slices.Contains(a.reached, to.Port()) {
		a.reached = append(a.reached, to.Port())
	}
}
