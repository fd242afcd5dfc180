package egress

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cordon/cordon/policy"
)

// Question is about a HOST:PORT that the rules do not allow.
type Question struct {
	Authority string
	// AddressOf is the allowed name that resolved to it, if it is a private address of one.
	AddressOf string
}

// permit returns nil if a host may be looked up and reached. It may wait for the user.
func (p *Proxy) permit(ctx context.Context, t target) error {
	if p.rules.allows(t) {
		return p.CheckHost(ctx, t.String())
	}
	if p.Ask == nil || t.addr.IsValid() && !policy.Offerable(t.addr) {
		return fmt.Errorf("not an allowed host; allow it with --allow-host %s", policy.HostPattern(t.String()))
	}
	return p.Ask(ctx, Question{Authority: t.String()})
}

// permitAddress returns nil if an address of a permitted host may be reached. It may wait for the user.
func (p *Proxy) permitAddress(ctx context.Context, t target, to netip.AddrPort) error {
	switch {
	case t.addr.IsValid():
		return nil // The host is that address.
	case p.rules.allowsAddress(to):
		return p.CheckHost(ctx, to.String())
	case p.Ask == nil || !policy.Offerable(to.Addr()):
		return fmt.Errorf("the name resolves to a private address; allow that too with --allow-host %s", to)
	}
	return p.Ask(ctx, Question{Authority: to.String(), AddressOf: t.host})
}

// candidates returns those of a host's addresses that are allowed, or else those that need a permit.
func (p *Proxy) candidates(t target, addrs []netip.Addr) []netip.AddrPort {
	var allowed, others []netip.AddrPort
	for _, addr := range addrs {
		if to := netip.AddrPortFrom(addr.Unmap(), uint16(t.port)); p.rules.allowsAddress(to) {
			allowed = append(allowed, to)
		} else {
			others = append(others, to)
		}
	}
	if len(allowed) > 0 {
		return allowed
	}
	// Name servers rotate their answers, and the user is to be asked about one address.
	slices.SortFunc(others, netip.AddrPort.Compare)
	return others
}
