package wire

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// SendFile puts a descriptor on the socket at either end of HandoverFD.
func SendFile(socket, fd int) error {
	return os.NewSyscallError("sendmsg", unix.Sendmsg(socket, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL))
}

// ReceiveFile takes a descriptor that has been sent already.
func ReceiveFile(socket int) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(socket, []byte{0}, control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) == 0 {
		return nil, errors.New("no descriptor was handed over")
	}
	return os.NewFile(uintptr(fds[0]), "handed over"), nil
}
