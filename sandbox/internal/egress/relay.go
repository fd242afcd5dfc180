package egress

import (
	"io"
	"math"
	"net/http"
	"strings"
)

// tunnel copies bytes both ways until both have ended.
func tunnel(client, server *peer, _ *http.Request) {
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	server.budget.N = math.MaxInt64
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
	_, err := io.Copy(to, from.in)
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
	go func() {
		// A server may answer before it has read the body, so a failed write ends nothing.
		if req.Write(server) == nil {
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
		if resp.Write(client) != nil || resp.Close {
			return
		}
	}
}

// dropHopHeaders removes what is meant for the proxy alone, the token above all.
func dropHopHeaders(h http.Header) {
	const always = "Connection,Keep-Alive,Proxy-Authenticate,Proxy-Authorization,Proxy-Connection,Te,Upgrade,"
	for name := range strings.SplitSeq(always+strings.Join(h.Values("Connection"), ","), ",") {
		h.Del(strings.TrimSpace(name))
	}
}
