package view

import "testing"

func TestWhichNamesMeanLoopback(t *testing.T) {
	const hosts = "127.0.0.1 localhost\r\n\n127.0.1.1\tDesk.lan Desk # old\n172.17.0.2 pod both\n::1 both\n"
	for name, want := range map[string]bool{"desk": true, "localhost": true, "pod": false, "both": false, "old": false, "": false} {
		if meansLoopback(hosts, name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}
