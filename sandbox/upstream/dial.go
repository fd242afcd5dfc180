package upstream

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

const (
	// dialTimeout covers the proxy's own connection to the host.
	dialTimeout = 30 * time.Second
	maxHeader   = 64 << 10
)

func (p *Proxy) socks() bool { return strings.HasPrefix(p.url.Scheme, "socks") }

// Dial has the proxy connect to a HOST:PORT. The proxy looks the name up, with SOCKS too.
func (p *Proxy) Dial(ctx context.Context, authority string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if p.socks() {
		err = p.askSOCKS(conn, authority)
	} else {
		err = p.askConnect(conn, authority)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s did not connect to %s: %w", p, authority, err)
	}
	return conn, nil
}

// open connects to the proxy itself.
func (p *Proxy) open(ctx context.Context) (conn net.Conn, err error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if p.url.Scheme == "https" {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: tlsConfig()}).DialContext(ctx, "tcp", p.url.Host)
	} else {
		conn, err = dialer.DialContext(ctx, "tcp", p.url.Host)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached: %w", p, err)
	}
	return conn, nil
}

// opened is a dialer that has its connection already.
type opened struct{ conn net.Conn }

func (o opened) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func (p *Proxy) askSOCKS(conn net.Conn, authority string) error {
	dialer, err := proxy.FromURL(p.url, opened{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", authority)
	}
	return err
}

// askConnect repeats nothing of the answer but its status, since a proxy may quote the request.
func (p *Proxy) askConnect(conn net.Conn, authority string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: authority}, Host: authority, Header: http.Header{}}
	p.authorise(request)
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(conn, maxHeader)}), request) //nolint:bodyclose // it is the tunnel
	switch {
	case err != nil:
		return errNoAnswer
	case response.StatusCode/100 != 2:
		return statusError(response.StatusCode)
	}
	return nil
}

func (p *Proxy) authorise(request *http.Request) {
	if basic := p.basic(); basic != "" {
		request.Header.Set("Proxy-Authorization", "Basic "+basic)
	}
}

// byteReader keeps a buffer from reading past a header, into the words of a host that speaks first.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
