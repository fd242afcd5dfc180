package lend

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/cordon/cordon/sandbox/internal/listeners"
)

const needsTLS refusal = "a lent key goes only over https, or to a loopback port that --lend names"

// hostConn is a connection to a host that has keys.
type hostConn struct {
	net.Conn
	// named lists the keys that were lent to this very port of the loopback.
	named []string
	// unsafe says why not even those may be sent without TLS, or is nil.
	unsafe error
}

// plainAllowed returns nil if the keys may be sent on the connection without TLS.
func (c *hostConn) plainAllowed(keys []string) error {
	if slices.ContainsFunc(keys, func(name string) bool { return !slices.Contains(c.named, name) }) {
		return needsTLS
	}
	return c.unsafe
}

// dialChecked connects, and on loopback finds out who has answered.
func dialChecked(ctx context.Context, route Route, keys []Key) (_ *hostConn, err error) {
	c := &hostConn{}
	for _, k := range keys {
		if k.To.Loopback() && k.To.Port != 0 {
			c.named = append(c.named, k.Name)
		}
	}
	if c.named == nil {
		c.Conn, err = route.Dial(ctx)
		return c, err
	}
	// A run could listen just long enough to be connected to, so the port is looked at on both sides of that.
	before := listenersOn(route.To.Port)
	if c.Conn, err = route.Dial(ctx); err != nil {
		return nil, err
	}
	peer, _ := netip.ParseAddrPort(c.RemoteAddr().String()) // after an error it is no loopback address
	after := listenersOn(route.To.Port)
	switch {
	case !peer.Addr().IsLoopback() || int(peer.Port()) != route.To.Port:
		c.unsafe = needsTLS
	case slices.ContainsFunc(slices.Collect(maps.Keys(after)), listeners.Marked):
		c.unsafe = refusal("a run listens on that port, and would get the lent key")
	case !maps.Equal(before, after) || !anyHears(after, peer.Addr().Unmap()):
		c.unsafe = refusal("the lent key is not sent, since Cordon cannot tell who listens on that port")
	}
	return c, nil
}

func listenersOn(port int) map[uint64]netip.AddrPort {
	all, _ := listeners.All() // With none found, no key is sent.
	maps.DeleteFunc(all, func(_ uint64, at netip.AddrPort) bool { return int(at.Port()) != port })
	return all
}

func anyHears(all map[uint64]netip.AddrPort, to netip.Addr) bool {
	for _, at := range all {
		if ip := at.Addr(); ip == to || ip.IsUnspecified() && (ip.Is6() || to.Is4()) {
			return true
		}
	}
	return false
}
