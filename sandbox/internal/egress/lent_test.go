package egress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox/internal/lend"
	"github.com/cordon/cordon/sandbox/internal/listeners"
)

const (
	lentValue   = "Zq7real/Value+0f-the_Key"
	placeholder = "cordon-lent-KEY"
	lentHost    = "lent.example.com"
)

// loan is a proxy that lends one key, and a server at which every name leads.
type loan struct {
	*testing.T
	server *httptest.Server
	client *http.Client
	set    *lend.Set
	url    string

	mu        sync.Mutex
	got       []string // each request, as the server got it
	uses      []Attempt
	reportErr error
}

// newLoan lends the key to an entry in which PORT is the server's. url is the server's with that host.
func newLoan(t *testing.T, scheme, entry string, trusted bool, handler http.HandlerFunc) *loan {
	l := &loan{T: t}
	l.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true)
		l.mu.Lock()
		l.got = append(l.got, string(dump))
		l.mu.Unlock()
		handler(w, r)
	}))
	l.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(l.server.Close)
	serverRoots, clientRoots := x509.NewCertPool(), x509.NewCertPool()
	if scheme == "http" {
		l.server.Start()
	} else {
		l.server.StartTLS()
		if clientRoots.AddCert(l.server.Certificate()); trusted {
			serverRoots.AddCert(l.server.Certificate())
		}
	}
	_, port, _ := net.SplitHostPort(l.server.Listener.Addr().String())
	to, err := ParseLent(strings.ReplaceAll(entry, "PORT", port))
	l.must(err)
	l.url = scheme + "://" + net.JoinHostPort(to.Host, port)
	l.set, err = lend.NewSet([]lend.Key{{Name: "KEY", Value: lentValue, To: to}}, serverRoots)
	l.must(err)
	p := New(mustParse(t, "*.example.com", "127.0.0.1", "localhost"), func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}, l.report)
	p.Lent = l.set
	t.Cleanup(p.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	go p.Serve(listener)
	proxy, err := url.Parse(p.URL(listener.Addr().String()))
	l.must(err)
	clientRoots.AddCert(l.set.Authority)
	l.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: clientRoots}, DisableCompression: true,
	}}
	return l
}

func (l *loan) report(a Attempt) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.Method == "" {
		return nil
	}
	l.uses = append(l.uses, a)
	return l.reportErr
}

func (l *loan) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// request takes headers as "Name: value".
func (l *loan) request(method, url string, headers ...string) *http.Request {
	req, err := http.NewRequestWithContext(l.Context(), method, url, nil)
	l.must(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	return req
}

// send returns all that the client got, and all that the server did.
func (l *loan) send(req *http.Request) (reply, received string) {
	l.Helper()
	resp, err := l.client.Do(req)
	l.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	l.must(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	received, l.got = strings.Join(l.got, ""), nil
	return fmt.Sprint(resp.Status, resp.Header, string(body), resp.Trailer), received
}

func (l *loan) get(path string, headers ...string) (reply, received string) {
	l.Helper()
	return l.send(l.request("GET", l.url+path, append(headers, "Authorization: Bearer "+placeholder)...))
}

func basic(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }

func nothing(http.ResponseWriter, *http.Request) {}

func TestLentKeyGoesIntoCredentialsOnly(t *testing.T) {
	l := newLoan(t, "https", lentHost, true, nothing)
	for header, want := range map[string]string{
		"Authorization: Bearer " + placeholder:       "Authorization: Bearer " + lentValue,
		"Authorization: token " + placeholder:        "Authorization: token " + lentValue,
		"Authorization: " + placeholder:              "Authorization: " + lentValue,
		"x-api-key: " + placeholder:                  "X-Api-Key: " + lentValue,
		"Authorization: " + basic("me:"+placeholder): basic("me:" + lentValue),
		"Authorization: " + basic(placeholder+":"):   basic(lentValue + ":"),
	} {
		if _, received := l.send(l.request("GET", l.url+"/path?query", header)); !strings.Contains(received, want+"\r\n") {
			t.Errorf("%s arrived as %s", header, received)
		}
	}
	if u := l.uses; len(u) != 6 || !u[0].Allowed || u[0].Lent != "KEY" || u[0].Method != http.MethodGet || u[0].URL != l.url+"/path" || u[0].Address != "127.0.0.1" {
		t.Errorf("reported %+v", u)
	}
	req := l.request("POST", l.url+"/"+placeholder+"?key="+placeholder, "Authorization: Bearer x "+placeholder, "X-Api-Key: "+placeholder+"x",
		"User-Agent: "+placeholder, "Cookie: "+placeholder, "Idempotency-Key: "+placeholder)
	req.Body = io.NopCloser(strings.NewReader(placeholder))
	if _, received := l.send(req); strings.Count(received, placeholder) != 8 || len(l.uses) != 6 {
		t.Errorf("outside credentials: %s", received)
	}
}

func TestLentKeyStaysWithItsHost(t *testing.T) {
	for name, c := range map[string]struct {
		scheme, entry string
		prepare       func(*loan, *http.Request)
		reply         string
		// arrives is what the server gets in the key's place, if it gets the request.
		arrives string
	}{
		"control":      {"https", lentHost + ":PORT", nil, "200", lentValue},
		"another port": {"https", lentHost + ":1", nil, "200", placeholder},
		"another host": {"https", lentHost, func(l *loan, r *http.Request) { r.URL.Host = "other" + r.URL.Host; r.Host = "" }, "200", placeholder},
		"another Host": {"https", lentHost, func(_ *loan, r *http.Request) { r.Host = "other.example.com" }, "names another site", ""},
		"unverified":   {"https", lentHost, nil, "failed to verify", ""},
		"plain":        {"http", lentHost + ":PORT", nil, "only over https", ""},
		"loopback":     {"http", "127.0.0.1:PORT", nil, "200", lentValue},
		"loopback, alias": {"http", "localhost:PORT", func(_ *loan, r *http.Request) {
			r.URL.Host, r.Host = "127.0.0.1:"+r.URL.Port(), ""
		}, "names another site", ""},
		"loopback, TLS":   {"https", "127.0.0.1", nil, "200", lentValue},
		"loopback, whole": {"http", "127.0.0.1", nil, "only over https", ""},
		"loopback, Host": {"http", "127.0.0.1:PORT", func(_ *loan, r *http.Request) {
			r.URL.Opaque, r.Host = "//"+r.URL.Host+"/", "other.example.com"
		}, "names another site", ""},
		"a run's port": {"http", "127.0.0.1:PORT", func(l *loan, _ *http.Request) {
			raw, err := l.server.Listener.(*net.TCPListener).SyscallConn()
			l.must(err)
			l.must(raw.Control(func(fd uintptr) { l.must(listeners.Mark(int(fd))) }))
		}, "a run listens", ""},
		"echo":       {"https", lentHost, func(_ *loan, r *http.Request) { r.Method = "TRACE" }, "403", ""},
		"unrecorded": {"https", lentHost, func(l *loan, _ *http.Request) { l.reportErr = errors.New("disk full") }, "disk full", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.scheme == "http" && runtime.GOOS != "linux" {
				t.Skip("listeners are found only on Linux")
			}
			l := newLoan(t, c.scheme, c.entry, name != "unverified", nothing)
			req := l.request("GET", l.url, "Authorization: Bearer "+placeholder)
			if c.prepare != nil {
				c.prepare(l, req)
			}
			reply, received := l.send(req)
			if !strings.Contains(reply, c.reply) || !strings.Contains(received, c.arrives) || (c.arrives == "") != (received == "") {
				t.Errorf("the client got %s\nthe server got %s", reply, received)
			}
			if c.arrives == "" && !slices.ContainsFunc(l.uses, func(a Attempt) bool { return !a.Allowed && a.Lent == "KEY" }) {
				t.Errorf("reported %+v", l.uses)
			}
		})
	}
}

func TestLentKeyDoesNotFollowARedirect(t *testing.T) {
	l := newLoan(t, "https", lentHost, true, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			// A client keeps its credentials for a name below the first.
			http.Redirect(w, r, "https://below."+r.Host+"/next?"+url.QueryEscape(r.Header.Get("Authorization")), http.StatusFound)
		}
	})
	l.client.Transport.(*http.Transport).TLSClientConfig.InsecureSkipVerify = true // The server's certificate lacks that name.
	_, received := l.get("/")
	first, second, _ := strings.Cut(received, "GET /next")
	if !strings.Contains(first, lentValue) || !strings.Contains(second, placeholder) || strings.Contains(second, "real") {
		t.Error(received)
	}
}

func TestLentKeyIsTakenOutOfReplies(t *testing.T) {
	raw := func(format string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, strings.NewReplacer("KEY", lentValue, "\n", "\r\n").Replace(format))
		}
	}
	echo := func(encode func([]byte) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for _, before := range []string{"", "a", "ab"} {
				fmt.Fprintln(w, encode([]byte(before+r.Header.Get("Authorization"))))
			}
		}
	}
	plain, stars := func(b []byte) string { return string(b) }, strings.Repeat("*", len(lentValue))
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"body":     {echo(plain), stars},
		"base64":   {echo(base64.StdEncoding.EncodeToString), stars},
		"URL-safe": {echo(base64.RawURLEncoding.EncodeToString), stars},
		"hex":      {echo(hex.EncodeToString), stars},
		"query":    {echo(func(b []byte) string { return url.QueryEscape(string(b)) }), stars},
		"JSON":     {echo(func(b []byte) string { return strings.ReplaceAll(string(b), "/", `\/`) }), stars},
		"header":   {raw("HTTP/1.1 200 KEY\nX: KEY\nContent-Length: 0\n\n"), stars},
		"trailer":  {raw("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n1\na\n0\nX: KEY\n\n"), stars},
		"early":    {raw("HTTP/1.1 103 Early Hints\nLink: KEY\n\nHTTP/1.1 200 OK\nContent-Length: 0\n\n"), "200"},
		"not HTTP": {raw("KEY\n\n"), "no usable"},
		"brotli":   {raw("HTTP/1.1 200 OK\nContent-Encoding: br\n\nKEY"), "encoding that was not asked for"},
		"part":     {raw("HTTP/1.1 206 Partial Content\n\nreal"), "part of a reply"},
		"range": {func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(lentValue))
		}, stars},
		"gzip": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			defer z.Close()
			fmt.Fprint(z, lentValue)
		}, stars},
		"byte by byte": {func(w http.ResponseWriter, _ *http.Request) {
			for _, b := range []byte(lentValue) {
				_, _ = w.Write([]byte{b})
				w.(http.Flusher).Flush()
			}
		}, stars},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoan(t, "https", lentHost, true, c.handler)
			for _, credentials := range []string{"Bearer " + placeholder, basic("u:" + placeholder), basic("us:" + placeholder), basic(placeholder + ":")} {
				reply, _ := l.send(l.request("GET", l.url, "Authorization: "+credentials, "Range: bytes=3-6"))
				if strings.Contains(reply, "real") || strings.Count(reply, c.want) == 0 || strings.Count(reply, "\n") >= 3 && strings.Count(reply, stars) < 3 {
					t.Errorf("with %s: %s", credentials, reply)
				}
			}
		})
	}
}

func TestLentHostStreams(t *testing.T) {
	read := make(chan struct{})
	l := newLoan(t, "https", lentHost, true, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, piece := range []string{"data: one\n\ndata: " + lentValue[:9], lentValue[9:] + "\n\n"} {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
			select {
			case <-read:
			case <-r.Context().Done():
			}
		}
	})
	resp, err := l.client.Do(l.request("GET", l.url))
	l.must(err)
	defer resp.Body.Close()
	for _, want := range []string{"data: one\n\n", "data: " + strings.Repeat("*", len(lentValue)) + "\n\n"} {
		got := make([]byte, len(want))
		if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != want {
			t.Fatalf("%q, %v", got, err)
		}
		read <- struct{}{}
	}
}

func TestLentHostTakesWebSockets(t *testing.T) {
	for scheme, entry := range map[string]string{"https": lentHost, "http": "127.0.0.1:PORT"} {
		l := newLoan(t, scheme, entry, true, func(w http.ResponseWriter, r *http.Request) {
			conn, in, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			fmt.Fprint(conn, "HTTP/1.1 101 "+key+"\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			line, _ := in.ReadString('\n')
			// A ping comes between two fragments that share the key.
			fmt.Fprintf(conn, "\x01%c%s\x89\x00\x80%c%s", len(line)+9, line+key[:9], len(key)-9, key[9:])
		})
		l.client.Timeout = 0 // It would hide that the body can be written.
		resp, err := l.client.Do(l.request("GET", l.url, "Authorization: Bearer "+placeholder,
			"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Extensions: permessage-deflate"))
		l.must(err)
		defer resp.Body.Close()
		fmt.Fprintln(resp.Body.(io.Writer), "hi")
		got, _ := io.ReadAll(bufio.NewReader(resp.Body))
		want := append([]byte{0x01, 3, 'h', 'i', '\n', 0x89, 0, 0x80, byte(len(lentValue))}, strings.Repeat("*", len(lentValue))...)
		l.mu.Lock()
		if !bytes.Equal(got, want) || strings.Contains(resp.Status, "real") || strings.Contains(l.got[0], "deflate") {
			t.Errorf("%s: %s, %q", scheme, resp.Status, got)
		}
		l.mu.Unlock()
	}
}

func TestTLSIsOpenedOnlyForLentHosts(t *testing.T) {
	l := newLoan(t, "https", lentHost, true, nothing)
	for address, want := range map[string]bool{l.url: true, strings.Replace(l.url, "lent", "other", 1): false} {
		resp, err := l.client.Do(l.request("GET", address))
		l.must(err)
		resp.Body.Close()
		if opened := !resp.TLS.PeerCertificates[0].Equal(l.server.Certificate()); opened != want {
			t.Errorf("%s: opened is %v", address, opened)
		}
	}
	if a := l.set.Authority; fmt.Sprint(a.PermittedDNSDomains, a.PermittedIPRanges) != "["+lentHost+"] [0.0.0.0/32]" {
		t.Errorf("the authority is valid for %v and %v", a.PermittedDNSDomains, a.PermittedIPRanges)
	}
}
