package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestRulesHoldBeforeTheUsersProxy(t *testing.T) {
	const basic = "bWU6aHVudGVyMg=="
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch given := r.Header.Get("Proxy-Authorization"); {
		case given != "Basic "+basic:
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.URL.Path == "/error" || r.Method == http.MethodTrace:
			http.Error(w, given, http.StatusServiceUnavailable)
		case r.Host == "blocked.test:443":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodConnect:
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\ncompany ", r.Host)
			conn.Close()
		default:
			fmt.Fprint(w, "company ", r.RequestURI)
		}
	}))
	defer company.Close()
	for _, name := range []string{"http_proxy", "https_proxy"} {
		t.Setenv(name, strings.Replace(company.URL, "//", "//me:hunter2@", 1))
	}
	t.Setenv("no_proxy", "direct.test")
	known := map[string]string{"direct.test": "127.0.0.1", "inner.test": "10.0.0.7", "mixed.test": "10.0.0.8 10.0.0.7"}
	for request, want := range map[string]string{
		"GET http://Unknown.test./a?b":   "company http://unknown.test/a?b",
		"CONNECT unknown.test:443":       "company unknown.test:443",
		"CONNECT 10.0.0.8:443":           "company 10.0.0.8:443",
		"GET http://direct.test:PORT/":   "host=direct.test",
		"GET http://other.example/":      "--allow-host other.example",
		"GET http://10.0.0.7/":           "--allow-host 10.0.0.7",
		"GET http://inner.test/":         "--allow-host 10.0.0.7",
		"GET http://mixed.test/":         "--allow-host 10.0.0.7",
		"GET http://unknown.test/error":  "withheld",
		"TRACE http://unknown.test/echo": "would hold the credentials",
	} {
		r := newRig(t, "*.test", "127.0.0.1", "10.0.0.8")
		r.resolve = func(_ context.Context, host string) (addrs []netip.Addr, _ error) {
			for text := range strings.FieldsSeq(known[host]) {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			return addrs, nil
		}
		got, _ := io.ReadAll(r.send(request + " HTTP/1.1\nAUTH\n\n"))
		if all := fmt.Sprint(string(got), r.attempts); !strings.Contains(string(got), want) || len(r.attempts) != 1 ||
			r.attempts[0].Allowed == strings.Contains(want, "--allow-host") || strings.Contains(all, basic) || strings.Contains(all, "hunter2") {
			t.Errorf("%s: want %q in %s", request, want, all)
		}
	}
	r := newRig(t, "blocked.test", "127.0.0.1")
	if _, _ = io.ReadAll(r.send("CONNECT blocked.test:443 HTTP/1.1\nAUTH\n\n")); !strings.Contains(fmt.Sprint(r.attempts), "it answered 403") {
		t.Errorf("the proxy's own refusal is not reported: %+v", r.attempts)
	}
}

func TestAWorkerCannotNameAnotherService(t *testing.T) {
	r := newRig(t, "localhost:1", "*.localhost")
	if _, err := r.DialService(netip.MustParseAddrPort("127.0.0.1:" + r.port)); err == nil || len(r.attempts) != 1 || r.attempts[0].Allowed {
		t.Errorf("%v, reported %+v", err, r.attempts)
	}
	if got := fmt.Sprint(mustParse(t, "localhost:1", "*.localhost", "10.0.0.7", "127.0.0.2", "a.test").Services()); got != "[127.0.0.1:1 [::1]:1 127.0.0.2:0]" {
		t.Error(got)
	}
}
