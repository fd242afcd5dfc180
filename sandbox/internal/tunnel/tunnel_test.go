package tunnel

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// pair returns a worker's end, whose connections go to accept.
func pair(accept func(*Stream)) (worker *Tunnel) {
	supervisor := New(func(f *wire.Frame) { worker.Deliver(f) }, accept)
	return New(supervisor.Deliver, nil)
}

func TestAnAnswerFollowsHalfAClose(t *testing.T) {
	data := make([]byte, 5*window+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	s := pair(func(s *Stream) {
		defer s.Close()
		all, _ := io.ReadAll(s)
		_, _ = s.Write(all)
		_ = s.CloseWrite()
	}).Open()
	_, err := s.Write(data)
	err = errors.Join(err, s.CloseWrite())
	if got, readErr := io.ReadAll(s); err != nil || readErr != nil || !bytes.Equal(got, data) {
		t.Errorf("%d of %d bytes came back: %v, %v", len(got), len(data), err, readErr)
	}
}

func TestClosingWakesTheOtherEndAndFreesItsPlace(t *testing.T) {
	worker := pair(func(s *Stream) { s.Close() })
	for range 3 * maxStreams {
		s := worker.Open()
		if _, err := s.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Fatal(err)
		}
		if _, err := s.Write([]byte{1}); err == nil {
			t.Fatal("wrote to a closed connection")
		}
		s.Close()
	}
}

func TestAWorkerCannotFillTheSupervisor(t *testing.T) {
	supervisor := New(func(*wire.Frame) {}, func(*Stream) {})
	for id := range uint64(3 * maxStreams) {
		supervisor.Deliver(&wire.Frame{Stream: id, Open: true})
	}
	for range 20 {
		supervisor.Deliver(&wire.Frame{Stream: 1, Data: make([]byte, maxFrame)})
	}
	if s := supervisor.streams[1]; len(supervisor.streams) != 2*maxStreams || s.unread.Len() != window || !s.broken {
		t.Errorf("%d connections, of which one holds %d bytes", len(supervisor.streams), s.unread.Len())
	}
}
