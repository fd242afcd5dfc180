// Package egress is the HTTP proxy through which writing commands reach allowed hosts.
//
// It decides where a connection goes. Except at a host that has a lent key, it does not look
// at what is sent there, so whatever an allowed host serves or relays can be reached.
package egress

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/sandbox/internal/lend"
)

const (
	maxConnections = 512
	maxHeader      = 64 << 10
	headerTimeout  = 10 * time.Second
	dialTimeout    = 10 * time.Second
	idleTimeout    = 5 * time.Minute
	acceptPause    = 50 * time.Millisecond
	user           = "cordon"
)

// Attempt mirrors sandbox.Connection.
type Attempt struct {
	Host    string
	Port    int
	Address string
	Allowed bool
	Reason  string

	Lent, Method, URL string
}

// Resolver looks up a normalised name that the rules allow.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// Proxy serves one run.
type Proxy struct {
	// Lent holds the keys that it lends, or is nil. It may be set before the proxy serves.
	Lent *lend.Set
	// CheckHost mirrors sandbox.Spec.CheckHost. It may be replaced before the proxy serves.
	CheckHost func(ctx context.Context, authority string) error
	// Ask mirrors sandbox.Spec.AskHost. It may be set before the proxy serves.
	Ask func(ctx context.Context, q Question) error

	rules   Rules
	resolve Resolver
	report  func(Attempt) error
	token   string
	idle    time.Duration
	slots   chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
	// serving is held for reading by each connection, so that Close can wait for them.
	serving sync.RWMutex
}

// New returns a proxy with a new token. report is called, concurrently, before
// each connection and each refusal; its error refuses the connection. A nil
// resolve is the system's.
func New(rules Rules, resolve Resolver, report func(Attempt) error) *Proxy {
	if resolve == nil {
		resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	p := &Proxy{
		rules: rules, resolve: resolve, report: report, token: strings.ToLower(rand.Text()),
		CheckHost: func(context.Context, string) error { return nil },
		idle:      idleTimeout, slots: make(chan struct{}, maxConnections),
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// URL is what a client needs to use the proxy at an address. It holds the token.
func (p *Proxy) URL(address string) string { return "http://" + user + ":" + p.token + "@" + address }

// Secrets returns the token, as it appears in the URL and in a request.
func (p *Proxy) Secrets() []string { return []string{p.token, p.credentials()} }

func (p *Proxy) credentials() string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + p.token))
}

// Serve serves a listener's connections until the listener or the proxy is closed.
func (p *Proxy) Serve(l net.Listener) {
	defer context.AfterFunc(p.ctx, func() { l.Close() })()
	for {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, which passes
			time.Sleep(acceptPause)
		default:
			p.ServeConn(conn)
		}
	}
}

// ServeConn waits for a free place, then serves conn in the background and closes it.
func (p *Proxy) ServeConn(conn io.ReadWriteCloser) {
	p.slots <- struct{}{}
	go func() {
		defer func() { <-p.slots }()
		defer conn.Close()
		p.serving.RLock()
		defer p.serving.RUnlock()
		if p.ctx.Err() == nil {
			p.serve(conn)
		}
	}()
}

// Close ends every connection. Nothing is reported after it returns.
func (p *Proxy) Close() {
	p.cancel()
	p.serving.Lock()
	defer p.serving.Unlock()
}
