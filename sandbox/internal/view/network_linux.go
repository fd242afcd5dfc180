package view

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// startLoopback also gives it a second address of each family. The C library does not count
// 127.0.0.1 or ::1, and with AI_ADDRCONFIG finds no address of a family that it thinks is missing.
func startLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return err
	}
	if request, err = unix.NewIfreq("lo:1"); err == nil {
		err = request.SetInet4Addr([]byte{127, 0, 0, 2})
	}
	if err != nil {
		return err
	}
	addLinkLocal()
	return unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request)
}

// addLinkLocal fails only where IPv6 is turned off.
func addLinkLocal() {
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(socket)
	// This is struct in6_ifreq. Loopback is the first interface of every namespace.
	request := struct {
		address       [16]byte
		prefix, index uint32
	}{netip.MustParseAddr("fe80::1").As16(), 64, 1}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCSIFADDR, uintptr(unsafe.Pointer(&request)))
}

// nameHost makes sure that a program which looks up its own host finds an address that it can use.
func nameHost() error {
	name, _ := os.Hostname()              // Without either,
	hosts, _ := os.ReadFile("/etc/hosts") // the name changes.
	if meansLoopback(string(hosts), name) {
		return nil
	}
	return unix.Sethostname([]byte("localhost"))
}

// meansLoopback reports whether a hosts file gives a name loopback addresses, and no others.
func meansLoopback(hosts, name string) (found bool) {
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool { return strings.EqualFold(word, name) }) {
			if address, err := netip.ParseAddr(words[0]); err != nil || !address.IsLoopback() {
				return false
			}
			found = true
		}
	}
	return found
}
