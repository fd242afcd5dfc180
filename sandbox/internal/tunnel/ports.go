package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/internal/listeners"
)

const (
	// maxPorts bounds the listeners that one worker can have us hold.
	maxPorts = 256
	// firstPort keeps root's privilege from being lent to a command.
	firstPort   = 1024
	acceptPause = 50 * time.Millisecond
)

// Serve passes each of a listener's connections to the other end, until the listener is closed.
func (t *Tunnel) Serve(listener *net.TCPListener, to netip.AddrPort) {
	for {
		switch conn, err := listener.AcceptTCP(); {
		case err == nil:
			go t.Open(to).Join(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors, which passes
			time.Sleep(acceptPause)
		}
	}
}

// Ports stands in for a run's listeners on the supervisor's loopback. It is safe for concurrent use.
type Ports struct {
	tunnel *Tunnel
	mu     sync.Mutex
	// open is nil after Close.
	open map[netip.AddrPort]*net.TCPListener
}

// NewPorts returns Ports whose connections go through t.
func NewPorts(t *Tunnel) *Ports {
	return &Ports{tunnel: t, open: map[netip.AddrPort]*net.TCPListener{}}
}

// Publish listens at all the addresses or at none, so that "localhost" does not mean two servers.
// They come from the worker, and are not trusted.
func (p *Ports) Publish(addresses []netip.AddrPort) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var added []netip.AddrPort
	for i, at := range addresses {
		if p.open[at] != nil {
			continue
		}
		switch err := p.listen(at); {
		case err == nil:
			added = append(added, at)
		case i > 0 && (errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT)): // no IPv6 here
		default:
			p.withdraw(added)
			return err
		}
	}
	return nil
}

func (p *Ports) listen(at netip.AddrPort) error {
	switch {
	case p.open == nil:
		return net.ErrClosed
	case !at.Addr().IsLoopback() || at.Addr().Zone() != "":
		return errors.New("its address is not a loopback one")
	case at.Port() < firstPort:
		return fmt.Errorf("ports below %d are privileged", firstPort)
	case len(p.open) >= maxPorts:
		return fmt.Errorf("the run has %d others", maxPorts)
	}
	marked, err := (&net.ListenConfig{Control: mark}).Listen(context.Background(), "tcp", at.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return errors.New("it is in use on this machine")
	} else if err != nil {
		return err
	}
	listener := marked.(*net.TCPListener)
	p.open[at] = listener
	go p.tunnel.Serve(listener, at)
	return nil
}

// mark keeps lent keys from a port that leads to a run.
func mark(_, _ string, socket syscall.RawConn) error {
	var failed error
	err := socket.Control(func(fd uintptr) { failed = listeners.Mark(int(fd)) })
	return errors.Join(err, failed)
}

// Withdraw stops listening at the addresses. Connections that have been made go on.
func (p *Ports) Withdraw(addresses []netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withdraw(addresses)
}

func (p *Ports) withdraw(addresses []netip.AddrPort) {
	for _, at := range addresses {
		if listener := p.open[at]; listener != nil {
			listener.Close()
			delete(p.open, at)
		}
	}
}

// Close stops listening for good.
func (p *Ports) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.open {
		listener.Close()
	}
	p.open = nil
}
