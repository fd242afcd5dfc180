package upstream

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	login = "me:p%40ssw0rd@"
	basic = "bWU6cEBzc3cwcmQ="
)

// setProxies makes NAME=VALUE pairs the only settings of proxies.
func setProxies(t *testing.T, pairs ...string) {
	for _, name := range append([]string{"no_proxy", "NO_PROXY"}, Variables...) {
		t.Setenv(name, "")
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func TestWhichProxy(t *testing.T) {
	for _, c := range []struct{ env, to, want string }{
		{"", "https a.test:443", "<nil>"},
		{"HTTP_PROXY=p:1", "https a.test:443", "<nil>"},
		{"HTTP_PROXY= p:1\r\n", "http a.test:80", "p:1 of HTTP_PROXY"},
		{"https_proxy=HTTPS://" + login + "p/;HTTPS_PROXY=q", "https a.test:443", "p:443 of https_proxy"},
		{"ALL_PROXY=socks5h://p;http_proxy=q", "https a.test:443", "p:1080 of ALL_PROXY"},
		{"all_proxy=p;NO_PROXY=b.test, .A.test", "https x.a.test.:443", "<nil>"},
		{"all_proxy=p;no_proxy=a.test:80", "https a.test:443", "p:80"},
		{"all_proxy=p;no_proxy=10.0.0.0/8", "https 10.0.0.7:443", "<nil>"},
		{"all_proxy=p", "https [::1]:443", "<nil>"},
		{"all_proxy=p", "https 0.0.0.0:443", "<nil>"},
		{"all_proxy=p", "https app.LocalHost.:443", "<nil>"},
		{"all_proxy=socks4://me:hunter2@p", "https a.test:443", "all_proxy is not a proxy's URL"},
		{"all_proxy=http://me:hunter2#x@p", "https a.test:443", "percent-encoded"},
		{"all_proxy=http://hunter2:12/x@p", "https a.test:443", "percent-encoded"},
	} {
		setProxies(t, strings.FieldsFunc(c.env, func(r rune) bool { return r == ';' })...)
		scheme, authority, _ := strings.Cut(c.to, " ")
		via, err := For(scheme, authority)
		got := fmt.Sprint(via)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") || strings.Contains(got, "w0rd") {
			t.Errorf("%q, %s: got %s, want %s", c.env, c.to, got, c.want)
		}
	}
}

// join connects a client to one of the test's servers.
func join(client net.Conn, server string) {
	if conn, err := net.Dial("tcp", server); err == nil {
		defer conn.Close()
		go func() { _, _ = io.Copy(conn, client); conn.Close() }()
		_, _ = io.Copy(client, conn)
	}
}

// httpProxy, like Squid, has no tunnels to port 80 and quotes the request in its errors.
func httpProxy(servers map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch given := r.Header.Get("Proxy-Authorization"); {
		case given != "Basic "+basic:
			http.Error(w, given, http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect && r.Host == "example.com:443":
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			join(conn, servers[r.Host])
		case r.RequestURI == "http://example.com/":
			fmt.Fprint(w, "served HTTP/1.1")
		default:
			http.Error(w, given, http.StatusForbidden)
		}
	}
}

func socksProxy(t *testing.T, servers map[string]string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		in := bufio.NewReader(conn)
		counted := func(skip int) string {
			_, _ = in.Discard(skip)
			n, _ := in.ReadByte()
			text := make([]byte, n)
			_, _ = io.ReadFull(in, text)
			return string(text)
		}
		counted(1)
		fmt.Fprint(conn, "\x05\x02")
		if counted(1)+":"+counted(0) != "me:p@ssw0rd" {
			fmt.Fprint(conn, "\x01\x01")
			return
		}
		fmt.Fprint(conn, "\x01\x00")
		host, port := counted(4), make([]byte, 2)
		_, _ = io.ReadFull(in, port)
		fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		join(conn, servers[fmt.Sprint(host, ":", int(port[0])<<8|int(port[1]))])
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func TestEveryKindOfProxy(t *testing.T) {
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served ", r.Proto, r.Header.Get("Proxy-Authorization"))
	})
	plain, secure := httptest.NewServer(site), httptest.NewUnstartedServer(site)
	defer plain.Close()
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()
	servers := map[string]string{"example.com:80": plain.Listener.Addr().String(), "example.com:443": secure.Listener.Addr().String()}
	proxy, secureProxy := httptest.NewServer(httpProxy(servers)), httptest.NewTLSServer(httpProxy(servers))
	defer proxy.Close()
	defer secureProxy.Close()
	get := func(url string) string {
		response, err := (&http.Client{Transport: NewTransport(&http.Transport{DisableKeepAlives: true})}).Get(url)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	defer func(once func() *x509.CertPool) { roots = once }(roots)
	roots = readRoots
	setProxies(t, "ALL_PROXY=http://"+login+proxy.Listener.Addr().String())
	if got := get("https://example.com/"); !strings.Contains(got, "certificate") {
		t.Errorf("with an unknown authority: %s", got)
	}
	for url, want := range map[string]string{"http://other.test/": "withheld", "https://other.test/": "answered 403"} {
		if got := get(url); !strings.Contains(got, want) || strings.Contains(got, basic) {
			t.Errorf("%s: %s", url, got)
		}
	}
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NODE_EXTRA_CA_CERTS", authority)
	for _, address := range []string{proxy.URL, secureProxy.URL, "socks5://" + socksProxy(t, servers)} {
		for url, want := range map[string]string{"http://example.com/": "served HTTP/1.1", "https://example.com/": "served HTTP/2.0"} {
			setProxies(t, "ALL_PROXY="+strings.Replace(address, "//", "//"+login, 1))
			if got := get(url); got != want {
				t.Errorf("%s through %s: %s", url, address, got)
			}
			setProxies(t, "ALL_PROXY="+strings.Replace(address, "//", "//me:hunter2@", 1))
			if got := get(url); !strings.Contains(got, "of ALL_PROXY") || strings.Contains(got, "hunter2") || strings.Contains(got, "bWU6") {
				t.Errorf("%s through %s with a wrong password: %s", url, address, got)
			}
		}
	}
}
