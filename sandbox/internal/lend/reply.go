package lend

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// askForReadable keeps a request from choosing a reply that could not be searched: one in pieces, or in an unknown encoding.
func askForReadable(h http.Header) {
	for _, name := range []string{"Range", "If-Range", "Request-Range", "Accept-Charset", "Sec-Websocket-Extensions", "Http2-Settings"} {
		h.Del(name)
	}
	encoding := "identity"
	if httpguts.HeaderValuesContainsToken(h["Accept-Encoding"], "gzip") {
		encoding = "gzip"
	}
	h.Set("Accept-Encoding", encoding)
	if !strings.EqualFold(h.Get("Upgrade"), "websocket") {
		h.Del("Upgrade")
		h.Del("Connection")
	}
}

// reply takes the values out of a response, or refuses one that cannot be searched.
func (s *scrubber) reply(resp *http.Response) error {
	raw := resp.Body
	encoding := strings.ToLower(strings.Join(resp.Header.Values("Content-Encoding"), ","))
	s.header(resp.Header)
	s.header(resp.Trailer)
	resp.Header.Del("Accept-Ranges")
	resp.Status = http.StatusText(resp.StatusCode)
	switch {
	case resp.StatusCode == http.StatusSwitchingProtocols:
		server, ok := raw.(io.WriteCloser)
		if !ok || !strings.EqualFold(resp.Header.Get("Upgrade"), "websocket") {
			return refusal("the host changed to a protocol that cannot be searched for the lent key")
		}
		resp.Body = struct {
			io.Reader
			io.WriteCloser
		}{s.webSocket(raw), server}
		return nil
	case resp.StatusCode == http.StatusPartialContent:
		return refusal("the host sent part of a reply, which cannot be searched for the lent key")
	case raw == http.NoBody:
		return nil
	}
	body, err := decode(encoding, raw)
	if err != nil {
		return err
	}
	if body != raw {
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
		resp.ContentLength = -1
	}
	resp.Body = &replyBody{s.reader(body), func() error {
		// Trailers have arrived by now, and are passed on next.
		defer func() { s.header(resp.Trailer) }()
		return raw.Close()
	}}
	return nil
}

type replyBody struct {
	io.Reader
	close func() error
}

func (b *replyBody) Close() error { return b.close() }

func decode(encoding string, body io.Reader) (io.Reader, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, refusal("the reply is in an encoding that was not asked for, and cannot be searched for the lent key")
}
