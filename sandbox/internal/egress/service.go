package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
)

// localhost is what that name means, whatever a resolver says.
var localhost = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// Services lists the addresses of this machine's loopback that are allowed. Port zero stands for every port.
func (rs Rules) Services() (services []netip.AddrPort) {
	for _, r := range rs {
		addrs := []netip.Addr{r.addr}
		if r.host == "localhost" && !r.below {
			addrs = localhost
		}
		for _, addr := range addrs {
			if addr.IsLoopback() {
				services = append(services, netip.AddrPortFrom(addr, uint16(r.port)))
			}
		}
	}
	return services
}

// DialService connects to one of the rules' Services, for a client that knows of no proxy.
// The address comes from the worker, and is not trusted.
func (p *Proxy) DialService(to netip.AddrPort) (*net.TCPConn, error) {
	p.serving.RLock()
	defer p.serving.RUnlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	t := target{host: to.Addr().String(), addr: to.Addr(), port: int(to.Port())}
	if err := p.permitService(p.ctx, t); err != nil {
		return nil, p.refuse(t, t.host, err.Error())
	}
	conn, err := p.dialDirect(p.ctx, t, to)
	tcp, _ := conn.(*net.TCPConn)
	return tcp, err
}

// permitService applies the rules on both names of an address, since nobody can tell which the client was given.
func (p *Proxy) permitService(ctx context.Context, t target) error {
	names := []target{t}
	if slices.Contains(localhost, t.addr) {
		names = append(names, target{host: "localhost", port: t.port})
	}
	if !t.addr.IsLoopback() || !slices.ContainsFunc(names, p.rules.allows) {
		return refusal("not an allowed loopback service")
	}
	for _, name := range names {
		if err := p.CheckHost(ctx, name.String()); err != nil {
			return err
		}
	}
	return nil
}
