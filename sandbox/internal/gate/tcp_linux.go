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

const proxyHint = "a writing command can reach a host through the proxy with --allow-host"

func (a address) tcp() (netip.AddrPort, error) {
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

func (c *call) bindTCP(s *socket, a address) error {
	to, err := a.tcp()
	if err != nil {
		return err
	}
	if !local(to.Addr()) {
		return c.refuse("network", "bind", to.String(), "a command can listen only on loopback")
	}
	return a.use(unix.SYS_BIND, s.copy)
}

// checkPortUnshared keeps a run from taking an outside listener's callers through SO_REUSEPORT.
func (c *call) checkPortUnshared(s *socket) error {
	if s.family == unix.AF_UNIX || !s.bound {
		return nil
	}
	var at netip.AddrPort
	switch name, err := unix.Getsockname(s.copy); name := name.(type) {
	case *unix.SockaddrInet4:
		at = netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		at = netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	default:
		return err
	}
	listeners, err := listenersAt(at)
	if slices.ContainsFunc(listeners, c.foreign) {
		return unix.EADDRINUSE
	}
	return err
}

func (c *call) foreign(number uint64) bool { return c.sockets.all[number] == nil }

// checkOwnTCPListener passes an address at which only the run listens, and the run's proxy.
func (c *call) checkOwnTCPListener(a address) error {
	to, err := a.tcp()
	switch {
	case err != nil:
		return err
	case !local(to.Addr()):
		return c.refuse("network", "connect", to.String(), "there is no network; "+proxyHint)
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
		return c.refuse("network", "connect", to.String(), "that listener is not this run's; "+proxyHint)
	}
	return nil
}

// listenersAt returns the inode number of every listener that could get a connection to an address.
func listenersAt(at netip.AddrPort) (numbers []uint64, err error) {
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
			ip := address.Addr()
			if address.Port() == at.Port() && (ip == at.Addr() || ip.IsUnspecified() || at.Addr().IsUnspecified()) {
				numbers = append(numbers, number)
			}
		}
		if err := lines.Err(); err != nil {
			return nil, err
		}
	}
	return numbers, nil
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
