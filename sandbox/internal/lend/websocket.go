package lend

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// The parts of a WebSocket frame's first two bytes, from RFC 6455.
const (
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	opcodeBits   = 0x0f
	maskedBit    = 0x80
	length16     = 126
	length64     = 127
)

// maxFrame bounds what is read at once. A longer frame is passed on as fragments.
const maxFrame = 1 << 20

// frames scrubs what a WebSocket server sends. A search of the bytes would not do, since a value can span two fragments.
type frames struct {
	in      *bufio.Reader
	message stream
	// first is the first byte of the frame being read, and left what remains of its payload.
	first byte
	left  uint64
}

func (s *scrubber) webSocket(server io.Reader) io.Reader {
	f := &frames{in: bufio.NewReader(server), message: stream{scrubber: s}}
	return &pieces{next: f.next}
}

func (f *frames) next() ([]byte, error) {
	if f.left == 0 {
		if err := f.readHeader(); err != nil {
			return nil, err
		}
	}
	payload := make([]byte, min(f.left, maxFrame))
	if _, err := io.ReadFull(f.in, payload); err != nil {
		return nil, err
	}
	first := f.first
	if f.left -= uint64(len(payload)); f.left > 0 {
		first, f.first = first&^finalBit, first&^opcodeBits
	}
	if first&controlBit != 0 {
		return frame(first, []byte(f.message.text(string(payload)))), nil
	}
	return frame(first, f.message.next(payload, first&finalBit != 0)), nil
}

func (f *frames) readHeader() error {
	var head [2]byte
	if _, err := io.ReadFull(f.in, head[:]); err != nil {
		return err
	}
	if head[0]&reservedBits != 0 || head[1]&maskedBit != 0 || head[0]&controlBit != 0 && head[1] >= length16 {
		return errors.New("a frame is compressed, masked or malformed")
	}
	f.first, f.left = head[0], uint64(head[1])
	switch head[1] {
	case length16:
		var length uint16
		err := binary.Read(f.in, binary.BigEndian, &length)
		f.left = uint64(length)
		return err
	case length64:
		return binary.Read(f.in, binary.BigEndian, &f.left)
	}
	return nil
}

func frame(first byte, payload []byte) []byte {
	switch n := len(payload); {
	case n < length16:
		return append([]byte{first, byte(n)}, payload...)
	case n <= math.MaxUint16:
		return append(binary.BigEndian.AppendUint16([]byte{first, length16}, uint16(n)), payload...)
	default:
		return append(binary.BigEndian.AppendUint64([]byte{first, length64}, uint64(n)), payload...)
	}
}
