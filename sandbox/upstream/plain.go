package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
)

// maxErrorPage bounds what is passed on of an error that may be the proxy's.
const maxErrorPage = 1 << 20

var errNoAnswer = errors.New("it gave no HTTP answer")

func statusError(code int) error {
	hint := ""
	if code == http.StatusProxyAuthRequired {
		hint = "; check the user name and password in that variable (only Basic is supported)"
	}
	return fmt.Errorf("it answered %d %s%s", code, http.StatusText(code), hint)
}

// Forwarder is a connection to an HTTP proxy, for one request without TLS. Proxies commonly refuse CONNECT to port 80.
type Forwarder struct {
	net.Conn
	proxy     *Proxy
	authority string
}

// DialPlain is Dial for one http:// request. The connection is a *Forwarder, unless it leads to the host itself.
func (p *Proxy) DialPlain(ctx context.Context, authority string) (net.Conn, error) {
	if p.socks() {
		return p.Dial(ctx, authority)
	}
	conn, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	return &Forwarder{conn, p, authority}, nil
}

// Prepare makes a request fit for its WriteProxy. It then names the host that was dialled, however its sender spelled that.
func (f *Forwarder) Prepare(request *http.Request) error {
	if f.proxy.basic() != "" && slices.Contains([]string{"TRACE", "TRACK"}, strings.ToUpper(request.Method)) {
		return fmt.Errorf("the answer to %s would hold the credentials of %s", request.Method, f.proxy)
	}
	request.Host = strings.TrimSuffix(f.authority, ":80")
	f.proxy.authorise(request)
	return nil
}

// Screen withholds what may give the proxy's credentials away in the answer to the request.
func (f *Forwarder) Screen(response *http.Response) error { return f.proxy.screen(response) }

// screen is needed because error pages, such as Squid's, quote the request with its Proxy-Authorization.
func (p *Proxy) screen(response *http.Response) error {
	switch {
	case response.StatusCode == http.StatusProxyAuthRequired:
		return fmt.Errorf("%s did not pass the request on: %w", p, statusError(response.StatusCode))
	case response.StatusCode < http.StatusBadRequest || p.basic() == "" || response.Body == http.NoBody:
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorPage))
	if err != nil {
		return fmt.Errorf("the answer through %s broke off", p)
	}
	// A page can encode the quote in many ways, so none is shown.
	if strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), "html") || response.Header.Get("Content-Encoding") != "" ||
		slices.ContainsFunc(p.secrets(), func(secret string) bool { return bytes.Contains(body, []byte(secret)) }) {
		body = fmt.Appendf(nil, "cordon: this error page is withheld, since it may quote the credentials of %s\n", p)
		response.Header = http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Retry-After": response.Header["Retry-After"]}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{bytes.NewReader(body), response.Body}
	response.ContentLength, response.TransferEncoding = int64(len(body)), nil
	return nil
}
