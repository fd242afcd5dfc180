package listeners

import (
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBothSourcesFindEveryListener(t *testing.T) {
	want := map[uint64]netip.AddrPort{}
	for i := range 400 { // more than one read's worth
		listener, err := net.Listen("tcp", []string{"127.0.0.1:0", "127.0.0.9:0", "[::1]:0"}[i%3])
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		raw, err := listener.(*net.TCPListener).SyscallConn()
		var st unix.Stat_t
		if err != nil || raw.Control(func(fd uintptr) { err = unix.Fstat(int(fd), &st) }) != nil || err != nil {
			t.Fatal(err)
		}
		want[st.Ino] = netip.MustParseAddrPort(listener.Addr().String())
	}
	for name, list := range map[string]func() (map[uint64]netip.AddrPort, error){"sock_diag": askKernel, "/proc": readTables} {
		got, err := list()
		for number, at := range want {
			if got[number] != at {
				t.Fatalf("%s has %v for %v: %v", name, got[number], at, err)
			}
		}
	}
}
