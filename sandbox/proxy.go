package sandbox

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/cordon/cordon/sandbox/internal/egress"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// maxProxyRefusals bounds what one Result takes from the proxy.
const maxProxyRefusals = 32

// startProxy gives the writing tier its way out.
func (b *Box) startProxy(rules egress.Rules, writer *wire.Tier) (err error) {
	if b.listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
		return fmt.Errorf("start the proxy: %w", err)
	}
	b.proxy = egress.New(rules, b.spec.resolve, b.noteConnection)
	if b.spec.Admit != nil {
		b.proxy.Admit = b.spec.Admit
	}
	go b.proxy.Serve(b.listener)
	address := b.listener.Addr().(*net.TCPAddr)
	writer.Proxy = address.Port
	writer.Env = b.spec.Workspace.host.Online(writer.Env, b.proxy.URL(address.String()), rules.Mentions, b.spec.Env)
	return nil
}

// noteConnection tells every running writer of a refusal, since they share one token.
func (b *Box) noteConnection(a egress.Attempt) error {
	if !a.Allowed {
		r := wire.Refusal{Kind: "network", Op: "connect", Target: a.Host, Reason: a.Reason}
		if a.Port != 0 {
			r.Target = net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
		}
		b.mu.Lock()
		for _, j := range b.jobs {
			if j.writer && len(j.refused) < maxProxyRefusals && !slices.Contains(j.refused, r) {
				j.refused = append(j.refused, r)
			}
		}
		b.mu.Unlock()
	}
	if b.spec.Connect == nil {
		return nil
	}
	return b.spec.Connect(Connection(a))
}
