// Package launcher starts commands from a process of their own, since a
// command shares the Landlock domain of the thread that starts it.
//
// A launcher keeps one command at a time. It adopts the command's orphans, so
// its descendants are exactly that command's processes; when the last has
// gone it is ready for the next.
package launcher

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"golang.org/x/sys/unix"
)

// Name is argv[0] of a launcher process.
const Name = "cordon-launcher"

type kind uint32

const (
	// To the launcher. A start carries stdin, stdout, stderr and any ruleset.
	start kind = iota + 1
	startGatingReads
	kill

	// From the launcher. A started carries the seccomp listener.
	started
	notExecuted
	broken
	exited
	overLimit
	emptied
)

// message is one step of the conversation between a worker and a launcher.
type message struct {
	kind  kind
	value int
	// words hold no NUL, like the arguments of execve.
	words []string
	fds   []int
}

// link is one end of a Unix stream socket.
type link int

const headerSize = 12

func (l link) send(m message) error {
	body := strings.Join(m.words, "\x00")
	data := binary.LittleEndian.AppendUint32(nil, uint32(m.kind))
	data = binary.LittleEndian.AppendUint32(data, uint32(m.value))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(body)))
	data = append(data, body...)
	var rights []byte
	if len(m.fds) > 0 {
		rights = unix.UnixRights(m.fds...)
	}
	for len(data) > 0 {
		n, err := unix.SendmsgN(int(l), data, rights, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		data, rights = data[n:], nil
	}
	return nil
}

func (l link) receive() (m message, err error) {
	header, err := l.read(headerSize, &m)
	if err != nil {
		return m, err
	}
	m.kind, m.value = kind(binary.LittleEndian.Uint32(header)), int(binary.LittleEndian.Uint32(header[4:]))
	body, err := l.read(int(binary.LittleEndian.Uint32(header[8:])), &m)
	m.words = strings.Split(string(body), "\x00")
	return m, err
}

// read returns size bytes, and adds the descriptors that came with them to m.
func (l link) read(size int, m *message) ([]byte, error) {
	data, control := make([]byte, size), make([]byte, unix.CmsgSpace(4*4))
	for got := 0; got < size; {
		n, controlSize, _, _, err := unix.Recvmsg(int(l), data[got:], control, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, err
		case n == 0:
			return nil, io.EOF
		}
		got += n
		parts, _ := unix.ParseSocketControlMessage(control[:controlSize]) // the receiver counts the descriptors
		for i := range parts {
			fds, _ := unix.ParseUnixRights(&parts[i])
			m.fds = append(m.fds, fds...)
		}
	}
	return data, nil
}
