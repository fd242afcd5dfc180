package egress

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/textproto"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/internal/lend"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// ParseLent reads the HOST or HOST:PORT that a key is lent to.
func ParseLent(authority string) (lend.Target, error) {
	t, err := parseTarget(authority)
	return lend.Target{Host: t.host, Port: t.port}, err
}

// lentTarget returns where a request goes, if a key is lent there.
func (p *Proxy) lentTarget(authority string, defaultPort int) (lend.Target, bool) {
	to, err := ParseLent(authority)
	if to.Port == 0 {
		to.Port = defaultPort
	}
	if err != nil || len(p.Lent.For(to)) > 0 {
		return to, err == nil
	}
	return p.Lent.LoopbackPort(to)
}

// LendsAt reports whether a key is lent to a service of the loopback, whose connections must then go to ServeLentService.
func (p *Proxy) LendsAt(service netip.AddrPort) bool {
	_, lent := p.Lent.LoopbackPort(serviceTarget(service))
	return lent
}

func serviceTarget(service netip.AddrPort) lend.Target {
	return lend.Target{Host: service.Addr().String(), Port: int(service.Port())}
}

// ServeLentService serves and closes a connection from a client that knows of no proxy, as Go's are on loopback.
// connected is told whether the service was reached, before anything is read.
func (p *Proxy) ServeLentService(service netip.AddrPort, conn io.ReadWriteCloser, connected func(error)) {
	defer conn.Close()
	p.serving.RLock()
	defer p.serving.RUnlock()
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	to, _ := p.Lent.LoopbackPort(serviceTarget(service))
	relay, err := p.openLent(ctx, to)
	if connected(err); err != nil {
		return
	}
	defer relay.Close()
	timer := time.AfterFunc(p.idle, cancel)
	defer timer.Stop()
	client := newPeer(ctx, conn)
	client.budget.N, client.active = math.MaxInt64, func() { timer.Reset(p.idle) }
	relayStream(client, relay)
}

// serveLent answers a proxy request for a host that has a lent key. Its header was received as head.
func (p *Proxy) serveLent(ctx context.Context, client *peer, to lend.Target, req *http.Request, head []byte) {
	relay, err := p.openLent(ctx, to)
	if err != nil {
		answerFailure(client, err)
		return
	}
	defer relay.Close()
	if req.Method != http.MethodConnect {
		relayRequest(client, relay, req, head)
	} else if _, err := io.WriteString(client, established); err == nil {
		relayStream(client, relay)
	}
}

// openLent connects to a host that has a lent key. Every connection to it is judged and reported like any other.
func (p *Proxy) openLent(ctx context.Context, to lend.Target) (*lend.Relay, error) {
	hide := strings.NewReplacer(p.token, "TOKEN").Replace
	return p.Lent.Open(ctx, lend.Route{
		To: to, Parse: ParseLent,
		Dial: func(ctx context.Context) (net.Conn, error) { return p.dial(ctx, to.String(), to.Port) },
		Report: func(u lend.Use) error {
			return p.report(Attempt{
				Host: to.Host, Port: to.Port, Address: u.Address, Allowed: u.Refused == "", Reason: u.Refused,
				Lent: strings.Join(u.Keys, " "), Method: hide(u.Method), URL: hide(u.URL),
			})
		},
	})
}

// relayStream serves what a client sends on a connection of its own to the host, with TLS or without.
func relayStream(client *peer, relay *lend.Relay) {
	if first, err := client.in.Peek(1); err == nil {
		relay.Serve(client.asConn(func(w io.Writer) error {
			_, err := io.Copy(w, client.in)
			return err
		}), first[0] == tlsHandshake)
	}
}

// relayRequest serves one plain request.
func relayRequest(client *peer, relay *lend.Relay, req *http.Request, head []byte) {
	// net/http has put the URL's host in place of the header's, which must match too.
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(head)))
	_, _ = lines.ReadLine() // It has all been parsed once.
	if header, _ := lines.ReadMIMEHeader(); header.Get("Host") != "" {
		req.Host = header.Get("Host")
	}
	req.Close = req.Header.Get("Upgrade") == ""
	if req.UserAgent() == "" {
		req.Header.Set("User-Agent", "") // or Go would add its own
	}
	relay.Serve(client.asConn(func(w io.Writer) error {
		err := req.Write(w)
		if req.Close {
			w = io.Discard // A further request may be meant for another host.
		}
		if err == nil {
			_, err = io.Copy(w, client.in)
		}
		return err
	}), false)
}

// asConn returns a connection that reads what send writes, and writes to the peer.
// net/http needs deadlines for reading, which a pipe has and not every peer does.
func (p *peer) asConn(send func(io.Writer) error) net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_ = send(activeWriter{far, p.active}) // The reader sees the end either way.
	}()
	return peerConn{near, p}
}

type peerConn struct {
	net.Conn
	peer *peer
}

func (c peerConn) Write(data []byte) (int, error) { return c.peer.Write(data) }

type activeWriter struct {
	io.Writer
	active func()
}

func (w activeWriter) Write(data []byte) (int, error) {
	w.active()
	return w.Writer.Write(data)
}
