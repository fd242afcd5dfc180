package listeners

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// The structures of <linux/inet_diag.h>.
type (
	socketID struct {
		Port, _ [2]byte
		Address [16]byte
		_       [28]byte
	}
	request struct {
		Header                 unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		_                      socketID
	}
	answer struct {
		Family, _, _, _ uint8
		ID              socketID
		_               [4]uint32
		Inode           uint32
	}
)

// askKernel lists the listeners through sock_diag.
func askKernel() (map[uint64]netip.AddrPort, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	all := map[uint64]netip.AddrPort{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		r := request{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
		r.Header = unix.NlMsghdr{Len: uint32(binary.Size(r)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
		data, _ := binary.Append(nil, binary.NativeEndian, r) // Its fields have fixed sizes.
		if _, err := unix.Write(fd, data); err != nil {
			return nil, err
		}
		if err := receive(fd, all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// receive adds the answers to one request.
func receive(fd int, all map[uint64]netip.AddrPort) error {
	buf := make([]byte, 32<<10) // The kernel sends no more at once.
	for {
		size, err := unix.Read(fd, buf)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:size])
		if err != nil {
			return err
		}
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				// Both the end and an error carry a status. A list that was cut short must not pass for whole.
				if m.Header.Type != unix.NLMSG_DONE || len(m.Data) < 4 || binary.NativeEndian.Uint32(m.Data) != 0 {
					return unix.EIO
				}
				return nil
			}
			var a answer
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &a); err != nil {
				return err
			}
			ip := netip.AddrFrom16(a.ID.Address).Unmap()
			if a.Family == unix.AF_INET {
				ip = netip.AddrFrom4([4]byte(a.ID.Address[:]))
			}
			all[uint64(a.Inode)] = netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a.ID.Port[:]))
		}
	}
}
