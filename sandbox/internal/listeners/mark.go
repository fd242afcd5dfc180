package listeners

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"syscall"
)

// pruneSlack is how many listeners are marked between two looks for those that have closed.
const pruneSlack = 32

// A mark is an abstract Unix socket that is named after a listener. Every process that can reach the listener
// can see it, whoever the user is, and it goes with the process that made it. A forged one grants nothing.
type mark struct {
	socket *net.UnixConn
	// missed is set if the last look did not find the listener. One look is not enough:
	// it may not have been listening yet, and the kernel's table is not read in one step.
	missed bool
}

var marks = struct {
	sync.Mutex
	all   map[uint64]*mark
	added int
}{all: map[uint64]*mark{}}

func markAddress(number uint64) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: fmt.Sprint("@cordon/run-listener/", number)}
}

// Mark tells all of the machine's Cordon processes that a run answers on a socket. Call it before listen.
func Mark(fd int) error {
	if runtime.GOOS != "linux" {
		return nil // No listener is found there either.
	}
	var st syscall.Stat_t
	if err := syscall.Fstat(fd, &st); err != nil {
		return err
	}
	marks.Lock()
	defer marks.Unlock()
	if m := marks.all[st.Ino]; m != nil {
		m.missed = false
		return nil
	}
	if marks.added++; marks.added%pruneSlack == 0 {
		pruneMarks()
	}
	socket, err := net.ListenUnixgram("unixgram", markAddress(st.Ino))
	if err == nil {
		marks.all[st.Ino] = &mark{socket: socket}
	}
	return err
}

func pruneMarks() {
	listening, err := All()
	if err != nil {
		return // until the next look
	}
	for number, m := range marks.all {
		_, found := listening[number]
		if !found && m.missed {
			m.socket.Close()
			delete(marks.all, number)
		}
		m.missed = !found
	}
}

// Marked reports whether a run may answer on a listener. It is true where that cannot be told.
func Marked(number uint64) bool {
	conn, err := net.DialUnix("unixgram", nil, markAddress(number))
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}
