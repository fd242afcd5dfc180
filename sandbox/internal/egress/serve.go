package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox/upstream"
)

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

// serve handles one request. No connection is reused, so each request is judged and reported.
func (p *Proxy) serve(conn io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	// A timer and not a deadline, which not every kind of connection has.
	timer := time.AfterFunc(min(headerTimeout, p.idle), cancel)
	defer timer.Stop()
	client := newPeer(ctx, conn)
	var head bytes.Buffer
	if p.Lent != nil {
		client.budget.R = io.TeeReader(conn, &head)
	}
	req, ok := p.authenticate(client)
	if !ok {
		return
	}
	client.budget = io.LimitedReader{R: conn, N: math.MaxInt64}
	client.active = func() { timer.Reset(p.idle) }
	client.active()
	scheme, port, relay := "http", 80, forward
	if req.Method == http.MethodConnect {
		scheme, port, relay = "https", 443, tunnel
	}
	if to, lent := p.lentTarget(req.URL.Host, port); lent {
		p.serveLent(ctx, client, to, req, head.Bytes())
		return
	}
	remote, err := p.dialFor(ctx, scheme, req.URL.Host, port)
	if err != nil {
		answerFailure(client, err)
		return
	}
	defer remote.Close()
	server := newPeer(ctx, remote)
	server.active = client.active
	relay(client, server, req)
}

// answerFailure says why there is no connection.
func answerFailure(client io.Writer, err error) {
	status := http.StatusBadGateway
	if errors.As(err, new(refusal)) {
		status = http.StatusForbidden
	}
	answer(client, status, err.Error())
}

// authenticate reads a request, and answers it unless it is a proxy request with the token.
func (p *Proxy) authenticate(client *peer) (*http.Request, bool) {
	req, err := http.ReadRequest(client.in)
	switch {
	case err != nil && client.budget.N <= 0:
		answer(client, http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the header is larger than %d KiB", maxHeader>>10))
	case err != nil:
		answer(client, http.StatusBadRequest, "not an HTTP request")
	case !p.authorised(req):
		answer(client, http.StatusProxyAuthRequired, "use the user name and password in $HTTPS_PROXY")
	case req.Method != http.MethodConnect && req.URL.Scheme != "http":
		answer(client, http.StatusBadRequest, "the proxy takes CONNECT, or a whole http:// URL")
	default:
		return req, true
	}
	return nil, false
}

func (p *Proxy) authorised(req *http.Request) bool {
	scheme, given, _ := strings.Cut(req.Header.Get("Proxy-Authorization"), " ")
	return strings.EqualFold(scheme, "Basic") && subtle.ConstantTimeCompare([]byte(given), []byte(p.credentials())) == 1
}

func answer(client io.Writer, status int, text string) {
	text = "cordon: " + text + "\n"
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
	if status == http.StatusProxyAuthRequired {
		header.Set("Proxy-Authenticate", `Basic realm="cordon"`)
	}
	resp := http.Response{
		StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Header: header, Close: true,
		ContentLength: int64(len(text)), Body: io.NopCloser(strings.NewReader(text)),
	}
	_ = resp.Write(client) // the client may have left
}

// peer is one end of a relay. It is closed when its context ends.
type peer struct {
	conn io.ReadWriteCloser
	in   *bufio.Reader
	// budget bounds a header, and is lifted for what follows it.
	budget io.LimitedReader
	active func()
}

func newPeer(ctx context.Context, conn io.ReadWriteCloser) *peer {
	p := &peer{conn: conn, budget: io.LimitedReader{R: conn, N: maxHeader}, active: func() {}}
	p.in = bufio.NewReader(&p.budget)
	context.AfterFunc(ctx, func() { conn.Close() })
	return p
}

func (p *peer) Write(data []byte) (int, error) {
	p.active()
	return p.conn.Write(data)
}

// tunnel copies bytes both ways until both have ended.
func tunnel(client, server *peer, _ *http.Request) {
	if _, err := io.WriteString(client, established); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		pipe(server, client)
	}()
	pipe(client, server)
	<-sent
}

// pipe passes a clean end on as half a close, since an answer may still be due.
func pipe(to, from *peer) {
	err := copyUpTo(to, from, math.MaxInt64)
	if half, ok := to.conn.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
		to.conn.Close()
		from.conn.Close()
	}
}

// forward passes on one plain request and its response.
func forward(client, server *peer, req *http.Request) {
	dropHopHeaders(req.Header)
	req.Close = true
	if req.UserAgent() == "" {
		req.Header.Set("User-Agent", "") // or Go would add its own
	}
	write, screen := req.Write, func(*http.Response) error { return nil }
	if via, ok := server.conn.(*upstream.Forwarder); ok {
		if err := via.Prepare(req); err != nil {
			answer(client, http.StatusForbidden, err.Error())
			return
		}
		write, screen = req.WriteProxy, via.Screen
	}
	go func() {
		// A server may answer before it has read the body, so a failed write ends nothing.
		if write(server) == nil {
			// A client that leaves must not hold its place until the server answers.
			_, _ = io.Copy(io.Discard, client.in)
			server.conn.Close()
		}
	}()
	for {
		resp, err := http.ReadResponse(server.in, req)
		if err != nil {
			answer(client, http.StatusBadGateway, "the host gave no usable HTTP response")
			return
		}
		dropHopHeaders(resp.Header)
		if resp.Close = resp.StatusCode >= http.StatusOK; resp.Close {
			server.budget.N = math.MaxInt64
		}
		if err := screen(resp); err != nil {
			answer(client, http.StatusBadGateway, err.Error())
			return
		}
		if passResponse(client, server, resp) != nil || resp.Close {
			return
		}
	}
}

// passResponse copies a download of known length past net/http, so that it can be spliced.
func passResponse(client, server *peer, resp *http.Response) error {
	if resp.StatusCode/100 != 2 || resp.ContentLength <= 0 || resp.Body == http.NoBody {
		return resp.Write(client)
	}
	head := *resp
	head.Request, head.Body = &http.Request{Method: http.MethodHead}, nil
	if err := head.Write(client); err != nil {
		return err
	}
	return copyUpTo(client, server, resp.ContentLength)
}

// dropHopHeaders removes what is meant for the proxy alone, the token above all.
func dropHopHeaders(h http.Header) {
	const always = "Connection,Keep-Alive,Proxy-Authenticate,Proxy-Authorization,Proxy-Connection,Te,Upgrade,"
	for name := range strings.SplitSeq(always+strings.Join(h.Values("Connection"), ","), ",") {
		h.Del(strings.TrimSpace(name))
	}
}
