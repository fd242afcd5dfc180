package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"sync"
)

// Default takes the place of http.DefaultTransport.
var Default = NewTransport(http.DefaultTransport.(*http.Transport))

// Transport makes requests by way of the user's proxies.
type Transport struct{ plain, secure func() *http.Transport }

// NewTransport returns one that is like base, whose own dialer makes the direct connections.
func NewTransport(base *http.Transport) *Transport {
	return &Transport{
		plain: sync.OnceValue(func() *http.Transport {
			t := routed(base, (*Proxy).DialPlain)
			t.Proxy = forwardingURL
			return t
		}),
		secure: sync.OnceValue(func() *http.Transport {
			t := routed(base, (*Proxy).Dial)
			t.TLSClientConfig, t.TLSNextProto, t.ForceAttemptHTTP2 = tlsConfig(), nil, true
			return t
		}),
	}
}

// route is the context key under which a request's dialer finds its *Proxy.
type route struct{}

func routed(base *http.Transport, dial func(*Proxy, context.Context, string) (net.Conn, error)) *http.Transport {
	t, direct := base.Clone(), base.DialContext
	if direct == nil {
		direct = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	t.Proxy, t.DialContext = nil, func(ctx context.Context, network, authority string) (net.Conn, error) {
		if via, _ := ctx.Value(route{}).(*Proxy); via != nil {
			return dial(via, ctx, authority)
		}
		return direct(ctx, network, authority)
	}
	return t
}

// forwardingURL has net/http write a request for a Forwarder. It says http, since the dialer has done any TLS.
func forwardingURL(request *http.Request) (*url.URL, error) {
	if via, _ := request.Context().Value(route{}).(*Proxy); via != nil && !via.socks() {
		return &url.URL{Scheme: "http", User: via.url.User, Host: via.url.Host}, nil
	}
	return nil, nil
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	u := request.URL
	via, err := For(u.Scheme, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme])))
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	request = request.WithContext(context.WithValue(request.Context(), route{}, via))
	if u.Scheme == "https" {
		return t.secure().RoundTrip(request)
	}
	response, err := t.plain().RoundTrip(request)
	if err == nil && via != nil && !via.socks() {
		if err := via.screen(response); err != nil {
			response.Body.Close()
			return nil, err
		}
	}
	return response, err
}

// rootVariables name files of certificates. A company's guide to its proxy may have set any one of them.
var rootVariables = []string{"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}

func tlsConfig() *tls.Config { return &tls.Config{RootCAs: roots(), MinVersion: tls.VersionTLS12} }

var roots = sync.OnceValue(readRoots)

// readRoots adds the files of rootVariables to the system's roots. It returns nil, which means those, if there are none.
func readRoots() (pool *x509.CertPool) {
	read := []string{""}
	if runtime.GOOS == "linux" { // Go reads this one itself there.
		read = append(read, os.Getenv("SSL_CERT_FILE"))
	}
	for _, name := range rootVariables {
		path := os.Getenv(name)
		if slices.Contains(read, path) {
			continue
		}
		read = append(read, path)
		if pool == nil {
			if pool, _ = x509.SystemCertPool(); pool == nil {
				pool = x509.NewCertPool()
			}
		}
		text, _ := os.ReadFile(path) // A file that is missing adds no trust.
		pool.AppendCertsFromPEM(text)
	}
	return pool
}
