// Package launcher starts commands from a process of their own, since a
// command shares the Landlock domain of the thread that starts it.
//
// A launcher keeps one command at a time. It adopts the command's orphans, so
// its descendants are exactly that command's processes; when the last has
// gone it is ready for the next. Commands start from a thread that is
// confined once, since that costs as much as a fork.
package launcher

import (
	"errors"
	"io"
	"syscall"
	"unsafe"
)

// Name is argv[0] of a launcher process.
const Name = "cordon-launcher"

type kind uint32

const (
	// To the launcher. An open has a filter as its text, and carries the thread's link and any ruleset.
	// An interrupt has a signal as its value.
	open kind = iota + 1
	interrupt
	kill

	// To a confined thread. It carries stdin, stdout and stderr.
	start

	// From a confined thread. An opened carries the seccomp listener.
	opened
	broken
	notExecuted
	lingering
	ended
)

// message is one step of the conversation between a worker and a launcher.
type message struct {
	header
	text []byte
	fds  []int
}

// header is sent as it lies in memory, since both ends are the same program.
type header struct {
	kind kind
	// command numbers a launcher's commands from 1.
	command     uint32
	value, size uint32
}

const headerSize = int(unsafe.Sizeof(header{}))

// link is one end of a Unix stream socket.
type link int

func newLink() (ours, theirs link, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	return link(pair[0]), link(pair[1]), err
}

func (l link) close() { closeAll(int(l)) }

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
}

func (l link) send(m message) error {
	m.size = uint32(len(m.text))
	data := append((*[headerSize]byte)(unsafe.Pointer(&m.header))[:], m.text...)
	var rights []byte
	if len(m.fds) > 0 {
		rights = syscall.UnixRights(m.fds...)
	}
	for len(data) > 0 {
		n, err := syscall.SendmsgN(int(l), data, rights, nil, syscall.MSG_NOSIGNAL)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		data, rights = data[n:], nil
	}
	return nil
}

func (l link) receive() (m message, err error) {
	if err := l.read((*[headerSize]byte)(unsafe.Pointer(&m.header))[:], &m); err != nil {
		return m, err
	}
	m.text = make([]byte, m.size)
	err = l.read(m.text, &m)
	return m, err
}

// read fills data, and adds the descriptors that came with it to m.
func (l link) read(data []byte, m *message) error {
	control := make([]byte, syscall.CmsgSpace(3*4))
	for len(data) > 0 {
		n, controlSize, _, _, err := syscall.Recvmsg(int(l), data, control, syscall.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return io.EOF
		}
		data = data[n:]
		parts, _ := syscall.ParseSocketControlMessage(control[:controlSize]) // the receiver counts the descriptors
		for i := range parts {
			fds, _ := syscall.ParseUnixRights(&parts[i])
			m.fds = append(m.fds, fds...)
		}
	}
	return nil
}
