package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// maxAddresses bounds the addresses tried for one name.
const maxAddresses = 8

// refusal is the proxy's own decision, as opposed to a failure of the network.
type refusal string

func (r refusal) Error() string { return string(r) }

// dial connects to a host if the rules or the user allow it.
func (p *Proxy) dial(ctx context.Context, authority string, defaultPort int) (net.Conn, error) {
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
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, to := range p.candidates(t, addrs) {
		if err := p.permitAddress(ctx, t, to); err != nil {
			return nil, p.refuse(t, to.Addr().String(), err.Error())
		}
		if err := p.tell(t, to.Addr().String(), ""); err != nil {
			return nil, p.refuse(t, to.Addr().String(), "the connection could not be recorded: "+err.Error())
		}
		if conn, err = dialer.DialContext(ctx, "tcp", to.String()); err == nil || ctx.Err() != nil {
			return conn, err
		}
	}
	return nil, err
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
