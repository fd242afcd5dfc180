package egress

import (
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// copyBuffer is the size of the tunnel's frames.
const copyBuffer = 64 << 10

// copyUpTo copies until from ends, or a number of bytes have passed.
func copyUpTo(to, from *peer, most int64) error {
	held, err := io.CopyN(to, from.in, min(most, int64(from.in.Buffered())))
	if err != nil {
		return err
	}
	rest := &io.LimitedReader{R: from.conn, N: most - held}
	source, _ := from.conn.(*net.TCPConn)
	sink, _ := to.conn.(*net.TCPConn)
	if source == nil || sink == nil {
		_, err := io.CopyBuffer(to, rest, make([]byte, copyBuffer))
		return err
	}
	// The kernel splices the bytes. A deadline brings us back now and then, to note that they still flow.
	for {
		if err := source.SetReadDeadline(time.Now().Add(idleTimeout / 10)); err != nil {
			return err
		}
		n, err := sink.ReadFrom(rest)
		if n > 0 {
			to.active()
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}
