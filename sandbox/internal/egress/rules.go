package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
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

// allowsAddress judges an address that an allowed name resolved to.
func (rs Rules) allowsAddress(to netip.AddrPort) bool {
	addr := to.Addr().Unmap()
	return policy.PublicAddress(addr) || rs.allows(target{host: addr.String(), port: int(to.Port())})
}
