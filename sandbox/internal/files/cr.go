package files

import (
	"bytes"
	"io"
)

// hasOnlyCR reports whether a file that starts with head ends its lines with CR alone.
func hasOnlyCR(head []byte) bool {
	if len(head) >= readBuffer {
		head = bytes.TrimSuffix(head[:readBuffer], []byte{'\r'}) // its LF may come next
	}
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}

// crReader reads such a file with an LF for each CR.
type crReader struct{ io.Reader }

func (r crReader) Read(buf []byte) (int, error) {
	n, err := r.Reader.Read(buf)
	for i, b := range buf[:n] {
		if b == '\r' {
			buf[i] = '\n'
		}
	}
	return n, err
}
