// Package upstream sends Cordon's own connections through the proxy that the user's environment names,
// and trusts the certificates that it names.
//
// It does not decide where a connection may go. None of its errors holds the proxy's credentials.
// The proxy is trusted: it looks names up, and nothing here can tell what it finds.
package upstream

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Variables may hold a proxy's URL, and so its password.
var Variables = []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// Proxy is one of the user's proxies.
type Proxy struct {
	url      *url.URL
	variable string
}

// For returns the proxy for a HOST:PORT and a scheme, "http" or "https". It is nil for a direct connection.
// A variable that cannot be read is an error, since the user may not want anything sent directly.
func For(scheme, authority string) (*Proxy, error) {
	variable, value := lookupVariable(scheme+"_proxy", "all_proxy")
	if value == "" || excepted(authority) {
		return nil, nil
	}
	return parse(variable, value)
}

// lookupVariable returns the first that is set, in either letter case.
func lookupVariable(names ...string) (name, value string) {
	for _, lower := range names {
		for _, name := range []string{lower, strings.ToUpper(lower)} {
			if value := strings.TrimSpace(os.Getenv(name)); value != "" {
				return name, value
			}
		}
	}
	return "", ""
}

// excepted is true for what NO_PROXY lists, and for this machine, which a proxy would take to mean its own.
func excepted(authority string) bool {
	u := &url.URL{Scheme: "https", Host: strings.ToLower(authority)}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if addr, _ := netip.ParseAddr(host); addr.Unmap().IsUnspecified() || strings.HasSuffix("."+host, ".localhost") {
		return true
	}
	u.Host = net.JoinHostPort(host, u.Port())
	_, list := lookupVariable("no_proxy")
	config := httpproxy.Config{HTTPSProxy: "proxy", NoProxy: strings.Join(strings.Fields(list), ",")}
	via, err := config.ProxyFunc()(u)
	return err == nil && via == nil
}

func parse(variable, value string) (*Proxy, error) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	// An @ beyond the host means that a part of the password was taken for it.
	u, err := url.Parse(value)
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, fmt.Errorf("%s is not a proxy's URL: give http://, https:// or socks5:// and then "+
			"[USER:PASSWORD@]HOST[:PORT], with the password percent-encoded", variable)
	}
	host := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
	return &Proxy{&url.URL{Scheme: u.Scheme, User: u.User, Host: host}, variable}, nil
}

// String names the proxy without its credentials.
func (p *Proxy) String() string { return "the proxy " + p.url.Host + " of " + p.variable }

// basic returns the credentials as a request holds them, or "".
func (p *Proxy) basic() string {
	if p.url.User == nil {
		return ""
	}
	password, _ := p.url.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(p.url.User.Username() + ":" + password))
}

func (p *Proxy) secrets() []string {
	password, _ := p.url.User.Password()
	_, escaped, _ := strings.Cut(p.url.User.String(), ":")
	forms := []string{password, escaped, p.basic(), url.QueryEscape(p.basic())}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

// Secrets returns the passwords of the user's proxies, in the forms in which they are written and sent.
func Secrets() (all []string) {
	for _, name := range Variables {
		if p, err := parse(name, strings.TrimSpace(os.Getenv(name))); err == nil {
			all = append(all, p.secrets()...)
		}
	}
	return all
}

const (
	// lookupTimeout is short, since a network that has a proxy often drops questions about outside names.
	lookupTimeout = 2 * time.Second
	// silenceMemory is how long a name whose lookup timed out is not looked up again.
	silenceMemory = time.Minute
)

// silentNames has each such name as a key.
var silentNames sync.Map

// Addresses returns what this machine knows of a host that a proxy is to reach, which may be nothing.
func Addresses(ctx context.Context, host string, lookup func(context.Context, string) ([]netip.Addr, error)) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}
	}
	if _, silent := silentNames.Load(host); silent {
		return nil
	}
	short, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addrs, err := lookup(short, host)
	if err != nil && short.Err() != nil && ctx.Err() == nil {
		silentNames.Store(host, nil)
		time.AfterFunc(silenceMemory, func() { silentNames.Delete(host) })
	}
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return addrs
}
