package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/cordon/cordon/sandbox/upstream"
)

const (
	userAgent = "Cordon (coding agent)"
	// maxBody counts bytes after decompression.
	maxBody      = 8 << 20
	maxHeader    = 256 << 10
	maxRedirects = 10
	maxAddresses = 8
	dialTimeout  = 10 * time.Second
	// Timeout is the time for one request with its answer, and again for making Markdown of a page.
	Timeout = 30 * time.Second
)

// Fetcher gets pages. An error from one of its functions stops the fetch, and is returned.
type Fetcher struct {
	// Redirect is asked before a redirect is followed, and so before its host is looked up.
	Redirect func(to *url.URL) error
	// Choose keeps, of the addresses that a URL's host has, those that may be dialled.
	Choose func(u *url.URL, addrs []netip.Addr) ([]netip.Addr, error)
	// Dialling is told before each connection.
	Dialling func(u *url.URL, addr netip.Addr) error
	// Proxying is asked, in place of those two, before a request goes to the user's proxy. That may pick any of
	// the addresses. There are none if only it can look the name up.
	Proxying func(u *url.URL, addrs []netip.Addr) error
	Timeout  time.Duration
}

// Page is the main text of what a URL serves.
type Page struct {
	// URL is where the text came from, after any redirects.
	URL  string
	Text string
}

// Fetch gets a URL from ParseURL. Its errors may quote the server.
func (f Fetcher) Fetch(ctx context.Context, u *url.URL) (Page, error) {
	for range maxRedirects + 1 {
		response, err := f.get(ctx, u)
		if err != nil {
			return Page{}, err
		}
		location := response.header.Get("Location")
		switch status := response.status; {
		case status/100 == 2:
			text, err := extractWithin(ctx, f.Timeout, u, response.header.Get("Content-Type"), response.body)
			return Page{URL: u.String(), Text: text}, err
		case status/100 != 3 || location == "":
			return Page{}, fmt.Errorf("%s answered with status %d %s", u.Host, status, http.StatusText(status))
		}
		if u, err = redirected(u, location); err != nil {
			return Page{}, fmt.Errorf("a redirect cannot be followed: %w", err)
		}
		if err := f.Redirect(u); err != nil {
			return Page{}, fmt.Errorf("it redirects to %.500s: %w", u, err)
		}
	}
	return Page{}, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

func redirected(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	if err != nil {
		return nil, errors.New("its target is not a URL")
	}
	return ParseURL(to.String())
}

// get makes one request on a connection of its own: to the very address that was judged, or through the user's proxy.
func (f Fetcher) get(ctx context.Context, u *url.URL) (answer, error) {
	ctx, cancel := bounded(ctx, f.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Accept", "text/html, text/markdown, text/*;q=0.9, */*;q=0.5")
	var conn net.Conn
	via, err := upstream.For(u.Scheme, Authority(u))
	if via != nil {
		err = f.Proxying(u, upstream.Addresses(ctx, u.Hostname(), lookup))
	} else if err == nil {
		conn, err = f.dial(ctx, u)
	}
	if err != nil {
		return answer{}, blame(ctx, err)
	}
	if conn != nil {
		defer conn.Close()
	}
	// With no connection, net/http fails rather than dial an address that nobody judged.
	return exchange(&http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}, request)
}

func lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (f Fetcher) dial(ctx context.Context, u *url.URL) (conn net.Conn, err error) {
	addrs, err := lookup(ctx, u.Hostname())
	if err != nil {
		return nil, err
	}
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	if addrs, err = f.Choose(u, addrs); err != nil {
		return nil, err
	}
	err = errors.New("the host has no address")
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, addr := range addrs[:min(len(addrs), maxAddresses)] {
		if err := f.Dialling(u, addr); err != nil {
			return nil, err
		}
		if conn, err = dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, uint16(Port(u))).String()); err == nil || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}
