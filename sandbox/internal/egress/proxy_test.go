package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// rig is a proxy for which every name leads to one loopback server.
type rig struct {
	*Proxy
	port          string
	hits, lookups atomic.Int32
	attempts      []Attempt
	reportErr     error
}

func newRig(t *testing.T, entries ...string) *rig {
	r := &rig{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.hits.Add(1)
		body, _ := io.ReadAll(req.Body)
		fmt.Fprintf(w, "host=%s auth=%s body=%d %s", req.Host, req.Header.Get("Proxy-Authorization"), len(body), body)
	}))
	t.Cleanup(server.Close)
	_, r.port, _ = net.SplitHostPort(server.Listener.Addr().String())
	r.Proxy = New(mustParse(t, entries...), func(context.Context, string) ([]netip.Addr, error) {
		r.lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}, func(a Attempt) error {
		r.attempts = append(r.attempts, a)
		return r.reportErr
	})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) send(request string) net.Conn {
	near, far := net.Pipe()
	r.ServeConn(far)
	request = strings.NewReplacer("PORT", r.port, "AUTH", "Proxy-Authorization: Basic "+r.credentials(), "SECRET", r.token, "\n", "\r\n").Replace(request)
	go func() { _, _ = io.WriteString(near, request) }()
	return near
}

func TestRequests(t *testing.T) {
	const get, both = "GET http://a.test:PORT/ HTTP/1.1\nHost: other.test\n", "a.test 127.0.0.1"
	big := strings.Repeat("x", 2*maxHeader)
	post := fmt.Sprintf("POST http://a.test:PORT/ HTTP/1.1\nAUTH\nExpect: 100-continue\nContent-Length: %d\n\n%s", len(big), big)
	for name, c := range map[string]struct {
		allow, request, want    string
		hits, lookups, attempts int
	}{
		"plain":          {both, get + "AUTH\n\n", "host=a.test:PORT auth= ", 1, 1, 1},
		"large body":     {both, post, fmt.Sprint("body=", len(big), " xxx"), 1, 1, 1},
		"tunnel":         {both, "CONNECT A.test.:PORT HTTP/1.1\nAUTH\n\nGET / HTTP/1.0\nHost: in\n\n", "host=in", 1, 1, 1},
		"address":        {both, "GET http://127.0.0.1:PORT/ HTTP/1.1\nAUTH\n\n", "200 OK", 1, 0, 1},
		"no token":       {both, get + "\n", "407", 0, 0, 0},
		"wrong token":    {both, get + "AUTHx\n\n", "407", 0, 0, 0},
		"other name":     {"b.test 127.0.0.1", get + "AUTH\n\n", "--allow-host a.test:PORT", 0, 0, 1},
		"empty list":     {"", get + "AUTH\n\n", "403", 0, 0, 1},
		"private":        {"a.test", get + "AUTH\n\n", "--allow-host 127.0.0.1:PORT", 0, 1, 1},
		"odd number":     {both, "CONNECT 127.1:PORT HTTP/1.1\nAUTH\n\n", "four decimal", 0, 0, 1},
		"token as name":  {both, "CONNECT SECRET.test:PORT HTTP/1.1\nAUTH\n\n", "403", 0, 0, 1},
		"no whole URL":   {both, "GET / HTTP/1.1\nHost: a.test:PORT\nAUTH\n\n", "400", 0, 0, 0},
		"endless header": {both, get + "X: " + big, "431", 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, strings.Fields(c.allow)...)
			got, _ := io.ReadAll(r.send(c.request))
			if !strings.Contains(string(got), strings.ReplaceAll(c.want, "PORT", r.port)) {
				t.Errorf("want %q in %.400q", c.want, got)
			}
			if int(r.hits.Load()) != c.hits || int(r.lookups.Load()) != c.lookups || len(r.attempts) != c.attempts ||
				c.attempts > 0 && r.attempts[0].Allowed != (c.hits > 0) || strings.Contains(fmt.Sprint(r.attempts), r.token) {
				t.Errorf("%d hits, %d lookups, reported %+v", r.hits.Load(), r.lookups.Load(), r.attempts)
			}
		})
	}
}

func TestUnrecordedConnectionIsRefused(t *testing.T) {
	r := newRig(t, "127.0.0.1")
	r.reportErr = errors.New("disk full")
	got, _ := io.ReadAll(r.send("GET http://127.0.0.1:PORT/ HTTP/1.1\nAUTH\n\n"))
	if !strings.Contains(string(got), "disk full") || r.hits.Load() != 0 {
		t.Errorf("%d hits: %s", r.hits.Load(), got)
	}
}

func TestCheckHostJudgesTheNameAndThenItsAddress(t *testing.T) {
	for refused, want := range map[string]struct{ hits, lookups int32 }{"b.test": {1, 1}, "a.test": {0, 0}, "127.0.0.1": {0, 1}} {
		r := newRig(t, "a.test", "127.0.0.1")
		r.CheckHost = func(_ context.Context, authority string) error {
			if authority == refused+":"+r.port {
				return errors.New("a rule covers it")
			}
			return nil
		}
		got, _ := io.ReadAll(r.send("GET http://a.test:PORT/ HTTP/1.1\nAUTH\n\n"))
		if allowed := want.hits > 0; r.hits.Load() != want.hits || r.lookups.Load() != want.lookups ||
			len(r.attempts) != 1 || r.attempts[0].Allowed != allowed || strings.Contains(string(got), "a rule covers it") == allowed {
			t.Errorf("refusing %s: %d hits, %d lookups, reported %+v: %s", refused, r.hits.Load(), r.lookups.Load(), r.attempts, got)
		}
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	r := newRig(t, "127.0.0.1")
	in := bufio.NewReader(r.send("CONNECT 127.0.0.1:PORT HTTP/1.1\nAUTH\n\n"))
	if line, _ := in.ReadString('\n'); !strings.Contains(line, "200") {
		t.Fatal(line)
	}
	r.Close()
	if _, err := io.ReadAll(in); err != nil {
		t.Error(err)
	}
}

func TestIdleConnectionsGiveUpTheirPlace(t *testing.T) {
	r := newRig(t, "127.0.0.1")
	r.idle, r.slots = 100*time.Millisecond, make(chan struct{}, 1)
	silent := r.send("GET")
	tunnel := r.send("CONNECT 127.0.0.1:PORT HTTP/1.1\nAUTH\n\n")
	if _, err := silent.Write([]byte("x")); err == nil {
		t.Error("a second connection was served beside the first")
	}
	if _, err := io.ReadAll(tunnel); err != nil {
		t.Error(err)
	}
}
