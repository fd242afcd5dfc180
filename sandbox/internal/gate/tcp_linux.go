package gate

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	proxyHint       = "a writing command can reach a host through the proxy with --allow-host"
	noNetwork       = "there is no network; " + proxyHint
	foreignListener = "that listener is not this run's; " + proxyHint
	onlyLoopback    = "a command can listen only on loopback"
)

// internet reads an IPv4 or IPv6 address.
func (a address) internet() (netip.AddrPort, error) {
	var ip netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		ip = netip.AddrFrom4([4]byte(a[4:]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		ip = netip.AddrFrom16([16]byte(a[8:])).Unmap()
	default:
		return netip.AddrPort{}, unix.EINVAL
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:])), nil
}

func local(ip netip.Addr) bool { return ip.IsLoopback() || ip.IsUnspecified() }

// bindContained leaves the verdict to the kernel, since the socket can hear only the run.
func (c *call) bindContained(s *socket, a address) error {
	err := a.use(unix.SYS_BIND, s.copy)
	switch to, notInternet := a.internet(); {
	case notInternet != nil:
	case errors.Is(err, unix.EADDRNOTAVAIL) && !local(to.Addr()):
		_ = c.refuse("network", "bind", to.String(), onlyLoopback)
	case err == nil && to.Port() == dnsPort:
		c.servesDNS.Store(true)
	}
	return err
}

// checkContainedPeer reports what the kernel would only refuse, and keeps read-only commands from the proxy.
func (c *call) checkContainedPeer(s *socket, a address) error {
	to, err := a.internet()
	switch {
	case err != nil:
		return nil //nolint:nilerr // the kernel knows what other addresses mean
	case s.kind == unix.SOCK_DGRAM:
		return c.checkDatagramPeer("connect", to)
	case !local(to.Addr()):
		return c.refuse("network", "connect", to.String(), noNetwork)
	case !c.write && c.setup.Writer != nil && c.setup.Writer.Proxy != 0 && int(to.Port()) == c.setup.Writer.Proxy:
		return c.refuse("network", "connect", to.String(), foreignListener)
	}
	return nil
}

const dnsPort = 53

func (c *call) checkDatagramPeer(op string, to netip.AddrPort) error {
	reason := noNetwork
	if to.Port() == dnsPort {
		reason = "there is no DNS; " + proxyHint
	}
	if !local(to.Addr()) {
		_ = c.refuse("network", op, to.String(), reason)
		return unix.ENETUNREACH
	}
	// The machine's own resolver is often on loopback, where the run has none unless it has bound the port itself.
	if to.Port() == dnsPort && !c.servesDNS.Load() {
		_ = c.refuse("network", op, to.String(), reason)
	}
	return nil
}

// sendto only reports: no socket that a command has can send to an address outside the run.
func (c *call) sendto() error {
	if size := c.int(5); size >= 2 && size <= maxAddress && c.setup.Private {
		if raw, err := c.bytes(c.args[4], size); err == nil {
			if to, err := address(raw).internet(); err == nil {
				_ = c.checkDatagramPeer("send", to)
			}
		}
	}
	c.proceed = true
	return nil
}

func (c *call) bindTCP(s *socket, a address) error {
	to, err := a.internet()
	if err != nil {
		return err
	}
	if !local(to.Addr()) {
		return c.refuse("network", "bind", to.String(), onlyLoopback)
	}
	return a.use(unix.SYS_BIND, s.copy)
}

// checkPortUnshared keeps a run from taking an outside listener's callers through SO_REUSEPORT.
func (c *call) checkPortUnshared(s *socket) error {
	if s.family == unix.AF_UNIX || !s.bound {
		return nil
	}
	at, err := boundTo(s.copy)
	if err != nil {
		return err
	}
	listeners, err := listenersAt(at)
	if slices.ContainsFunc(listeners, c.foreign) {
		return unix.EADDRINUSE
	}
	return err
}

// boundTo returns the address of an IPv4 or IPv6 socket.
func boundTo(fd int) (at netip.AddrPort, err error) {
	name, err := unix.Getsockname(fd)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		at = netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		at = netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	return at, err
}

func (c *call) foreign(number uint64) bool { return c.sockets.all[number] == nil }

// checkOwnTCPListener passes an address at which only the run listens, and the run's proxy.
func (c *call) checkOwnTCPListener(a address) error {
	to, err := a.internet()
	switch {
	case err != nil:
		return err
	case !local(to.Addr()):
		return c.refuse("network", "connect", to.String(), noNetwork)
	case c.tier.Proxy != 0 && to == netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(c.tier.Proxy)):
		return nil
	}
	listeners, err := listenersAt(to)
	switch {
	case err != nil:
		return err
	case len(listeners) == 0:
		return unix.ECONNREFUSED
	case slices.ContainsFunc(listeners, c.foreign):
		return c.refuse("network", "connect", to.String(), foreignListener)
	}
	return nil
}

// listenersAt returns the inode number of every listener that could get a connection to an address.
func listenersAt(at netip.AddrPort) (numbers []uint64, err error) {
	all, err := allListeners()
	for number, address := range all {
		ip := address.Addr()
		if address.Port() == at.Port() && (ip == at.Addr() || ip.IsUnspecified() || at.Addr().IsUnspecified()) {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// allListeners returns the address of every TCP listener, by its inode number.
func allListeners() (map[uint64]netip.AddrPort, error) {
	all := map[uint64]netip.AddrPort{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		f, err := os.Open(table)
		if errors.Is(err, fs.ErrNotExist) {
			continue // no IPv6
		} else if err != nil {
			return nil, err
		}
		defer f.Close()
		lines := bufio.NewScanner(f)
		for lines.Scan(); lines.Scan(); {
			address, number, ok := parseListener(lines.Text())
			if !ok {
				break // listeners come first
			}
			all[number] = address
		}
		if err := lines.Err(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// parseListener reads a line of /proc/net/tcp, whose addresses are hexadecimal words in host order.
func parseListener(line string) (at netip.AddrPort, number uint64, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 10 || fields[3] != "0A" {
		return at, 0, false
	}
	host, portText, _ := strings.Cut(fields[1], ":")
	raw, err1 := hex.DecodeString(host)
	port, err2 := strconv.ParseUint(portText, 16, 16)
	number, err3 := strconv.ParseUint(fields[9], 10, 64)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	ip, ok := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), number, ok && errors.Join(err1, err2, err3) == nil
}
