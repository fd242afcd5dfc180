package layer

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// perMessage stays below the kernel's bound on the descriptors in one message.
const perMessage = 128

// Refresher keeps a worker's overlays up to date. An overlay remembers the names that it has looked up, and
// misses changes to its lower layers: a download by the user, a merge by another run or, for a reader, the
// work of its run's writer. Only the owner of the worker's namespace can make it forget, and that is the supervisor.
type Refresher struct {
	mu       sync.Mutex
	socket   int // -1 once the overlays have been taken from it
	overlays []int
}

// NewRefresher also returns the socket that the worker must give to Mount.
func NewRefresher() (*Refresher, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return &Refresher{socket: pair[0]}, os.NewFile(uintptr(pair[1]), "layers"), nil
}

func sendOverlays(socket int, overlays []int) error {
	for some := range slices.Chunk(overlays, perMessage) {
		if err := unix.Sendmsg(socket, []byte{0}, unix.UnixRights(some...), nil, unix.MSG_NOSIGNAL); err != nil {
			return os.NewSyscallError("sendmsg", err)
		}
	}
	return nil
}

// Refresh may be called once Mount has returned. After a failure a command may miss what is new, and no more.
func (r *Refresher) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.socket >= 0 {
		r.receive()
	}
	for _, fd := range r.overlays {
		_ = unix.FsconfigReconfigure(fd)
	}
}

func (r *Refresher) receive() {
	for control := make([]byte, unix.CmsgSpace(perMessage*4)); ; {
		_, n, _, _, err := unix.Recvmsg(r.socket, []byte{0}, control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
		if err != nil || n == 0 {
			break
		}
		messages, _ := unix.ParseSocketControlMessage(control[:n])
		for _, m := range messages {
			fds, _ := unix.ParseUnixRights(&m)
			r.overlays = append(r.overlays, fds...)
		}
	}
	unix.Close(r.socket)
	r.socket = -1
}

// Close lets the overlays go once the worker has.
func (r *Refresher) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	closeAll(append(r.overlays, r.socket))
	r.socket, r.overlays = -1, nil
}

func closeAll(fds []int) {
	for _, fd := range fds {
		closeFolder(fd)
	}
}
