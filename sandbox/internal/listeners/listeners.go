// Package listeners lists the TCP listeners of this process's network namespace,
// without connecting to any, and tells which of them belong to runs. On other systems than Linux it finds none.
package listeners

import (
	"bufio"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// At returns the inode number of every listener that could get a connection to an address.
func At(at netip.AddrPort) (numbers []uint64, err error) {
	all, err := All()
	for number, address := range all {
		ip := address.Addr()
		if address.Port() == at.Port() && (ip == at.Addr() || ip.IsUnspecified() || at.Addr().IsUnspecified()) {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

// All returns the address of every TCP listener, by its inode number.
func All() (map[uint64]netip.AddrPort, error) {
	if all, err := askKernel(); err == nil {
		return all, nil
	}
	return readTables()
}

// readTables is for a kernel without sock_diag. It takes milliseconds, since the kernel goes through every connection's bucket.
func readTables() (map[uint64]netip.AddrPort, error) {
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
			address, number, ok := parse(lines.Text())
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

// parse reads a line of /proc/net/tcp, whose addresses are hexadecimal words in host order.
func parse(line string) (at netip.AddrPort, number uint64, ok bool) {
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
