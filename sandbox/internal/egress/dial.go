package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/cordon/cordon/sandbox/upstream"
)

// maxAddresses bounds the addresses tried for one name.
const maxAddresses = 8

// refusal is the proxy's own decision, as opposed to a failure of the network.
type refusal string

func (r refusal) Error() string { return string(r) }

// dial connects to a host if the rules or the user allow it.
func (p *Proxy) dial(ctx context.Context, authority string, defaultPort int) (net.Conn, error) {
	return p.dialFor(ctx, "https", authority, defaultPort)
}

// dialFor is dial for a scheme. For "http" the connection takes one request, and may be an *upstream.Forwarder.
func (p *Proxy) dialFor(ctx context.Context, scheme, authority string, defaultPort int) (net.Conn, error) {
	t, err := parseTarget(authority)
	if err != nil {
		t = target{host: strings.ToValidUTF8(authority[:min(len(authority), maxName)], "?")}
		return nil, p.refuse(t, "", err.Error()+"; --allow-host cannot allow it")
	}
	if t.port == 0 {
		t.port = defaultPort
	}
	// A lookup carries data out too, so the name is judged first.
	if err := p.permit(ctx, t); err != nil {
		return nil, p.refuse(t, "", err.Error())
	}
	switch via, err := upstream.For(scheme, t.String()); {
	case err != nil:
		return nil, p.refuse(t, "", err.Error())
	case via != nil:
		return p.dialThrough(ctx, via, t, scheme == "http")
	}
	addrs := []netip.Addr{t.addr}
	if !t.addr.IsValid() {
		if addrs, err = p.resolve(ctx, t.host); err != nil || len(addrs) == 0 {
			const reason = "the name is allowed, but did not resolve"
			_ = p.tell(t, "", reason) // there is no connection left to refuse
			return nil, fmt.Errorf("%s: %s", t.host, reason)
		}
	}
	return p.dialAny(ctx, t, addrs[:min(len(addrs), maxAddresses)])
}

// dialAny dials the very addresses that it checks, so a second lookup cannot change them.
func (p *Proxy) dialAny(ctx context.Context, t target, addrs []netip.Addr) (conn net.Conn, err error) {
	for _, to := range p.candidates(t, addrs) {
		if err := p.permitAddress(ctx, t, to); err != nil {
			return nil, p.refuse(t, to.Addr().String(), err.Error())
		}
		if conn, err = p.dialDirect(ctx, t, to); err == nil || ctx.Err() != nil || errors.As(err, new(refusal)) {
			break
		}
	}
	return conn, err
}

func (p *Proxy) dialDirect(ctx context.Context, t target, to netip.AddrPort) (net.Conn, error) {
	if err := p.record(t, to.Addr().String()); err != nil {
		return nil, err
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", to.String())
}

// dialThrough gives the name to the user's proxy, which may judge by it. That proxy could pick any of its addresses,
// so each that is known here must pass. Where none is, the name has been allowed, and the rest is up to that proxy.
func (p *Proxy) dialThrough(ctx context.Context, via *upstream.Proxy, t target, plain bool) (net.Conn, error) {
	for _, addr := range upstream.Addresses(ctx, t.host, p.resolve) {
		if err := p.permitAddress(ctx, t, netip.AddrPortFrom(addr, uint16(t.port))); err != nil {
			return nil, p.refuse(t, addr.String(), err.Error())
		}
	}
	if err := p.record(t, ""); err != nil {
		return nil, err
	}
	dial := via.Dial
	if plain {
		dial = via.DialPlain
	}
	conn, err := dial(ctx, t.String())
	if err != nil && ctx.Err() == nil {
		_ = p.tell(t, "", err.Error()) // Clients show only the status of a tunnel that failed.
	}
	return conn, err
}

// record reports a connection that is about to be made, and refuses it if that fails.
func (p *Proxy) record(t target, address string) error {
	if err := p.tell(t, address, ""); err != nil {
		return p.refuse(t, address, "the connection could not be recorded: "+err.Error())
	}
	return nil
}

func (p *Proxy) refuse(t target, address, reason string) error {
	_ = p.tell(t, address, reason) // it is refused either way
	return refusal(t.host + ": " + reason)
}

// tell reports an attempt, which is allowed if there is no reason against it.
func (p *Proxy) tell(t target, address, reason string) error {
	hide := strings.NewReplacer(p.token, "TOKEN").Replace
	return p.report(Attempt{Host: hide(t.host), Port: t.port, Address: address, Allowed: reason == "", Reason: hide(reason)})
}
