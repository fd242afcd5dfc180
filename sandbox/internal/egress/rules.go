package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Rules lists what may be reached. The zero value allows nothing.
type Rules []rule

type rule struct {
	target
	// below makes the rule stand for every name under host, and not for host.
	below bool
}

// Parse reads entries such as host, host:port, *.example.com and [::1]:8080.
func Parse(entries []string) (Rules, error) {
	var rules Rules
	for _, entry := range entries {
		if strings.ContainsAny(entry, "/@?") {
			// A URL may hold a password, so it is not repeated.
			return nil, errors.New("give HOST, HOST:PORT or *.DOMAIN, not a URL or a range")
		}
		rest, below := strings.CutPrefix(strings.TrimSpace(entry), "*.")
		t, err := parseTarget(rest)
		if err == nil && below && t.addr.IsValid() {
			err = errors.New("an IP address takes no wildcard")
		}
		if err != nil {
			return nil, fmt.Errorf("%.300q: %w", entry, err)
		}
		rules = append(rules, rule{t, below})
	}
	return rules, nil
}

// Mentions reports whether a host is allowed on any port.
func (rs Rules) Mentions(host string) bool {
	t, err := parseHost(host)
	return err == nil && slices.ContainsFunc(rs, func(r rule) bool { return r.covers(t.host) })
}

func (r rule) covers(host string) bool {
	if r.below {
		return strings.HasSuffix(host, "."+r.host)
	}
	return host == r.host
}

func (rs Rules) allows(t target) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.covers(t.host) && (r.port == 0 || r.port == t.port) })
}

// admits judges an address that an allowed name resolved to.
func (rs Rules) admits(to netip.AddrPort) bool {
	addr := to.Addr().Unmap()
	return public(addr) || rs.allows(target{host: addr.String(), port: int(to.Port())})
}

var (
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
	globalUnicast = netip.MustParsePrefix("2000::/3")
	reserved      = prefixes(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12
		192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24
		224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20` +
		" 168.63.129.16/32") // Azure's host services, at an address that looks public
)

func prefixes(text string) (list []netip.Prefix) {
	for field := range strings.FieldsSeq(text) {
		list = append(list, netip.MustParsePrefix(field))
	}
	return list
}

// public reports whether an address belongs to the internet at large.
func public(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return (addr.Is4() || globalUnicast.Contains(addr)) &&
		!slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(addr) })
}
