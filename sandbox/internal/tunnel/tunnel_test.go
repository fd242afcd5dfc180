package tunnel

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"testing"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// pair returns a worker's end, whose connections go to accept.
func pair(accept func(*Stream)) (worker *Tunnel) {
	supervisor := New(Supervisor, func(f *wire.Frame) { worker.Deliver(f) }, accept)
	return New(Worker, supervisor.Deliver, nil)
}

func TestAnAnswerFollowsHalfAClose(t *testing.T) {
	data := make([]byte, 5*window+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	s := pair(func(s *Stream) {
		defer s.Close()
		all, _ := io.ReadAll(s)
		_, _ = s.Write(all)
		_ = s.CloseWrite()
	}).Open(netip.AddrPort{})
	_, err := s.Write(data)
	err = errors.Join(err, s.CloseWrite())
	if got, readErr := io.ReadAll(s); err != nil || readErr != nil || !bytes.Equal(got, data) {
		t.Errorf("%d of %d bytes came back: %v, %v", len(got), len(data), err, readErr)
	}
}

func TestClosingWakesTheOtherEndAndFreesItsPlace(t *testing.T) {
	worker := pair(func(s *Stream) { s.Close() })
	for range 3 * maxStreams {
		s := worker.Open(netip.AddrPort{})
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
	supervisor := New(Supervisor, func(*wire.Frame) {}, func(*Stream) {})
	for id := range uint64(3 * maxStreams) {
		supervisor.Deliver(&wire.Frame{Stream: 2 * id, Open: true})
	}
	for range 20 {
		supervisor.Deliver(&wire.Frame{Stream: 2, Data: make([]byte, maxFrame)})
	}
	if s := supervisor.streams[2]; len(supervisor.streams) != 2*maxStreams || s.unread.Len() != window || !s.broken {
		t.Errorf("%d connections, of which one holds %d bytes", len(supervisor.streams), s.unread.Len())
	}
}

func TestOnlyUnprivilegedLoopbackPortsArePublished(t *testing.T) {
	ports := NewPorts(New(Supervisor, func(*wire.Frame) {}, nil))
	defer ports.Close()
	for _, at := range []string{"0.0.0.0:20000", "[::]:20000", "[::1%lo]:20000", "127.0.0.1:0", "127.0.0.1:1023"} {
		if err := ports.Publish([]netip.AddrPort{netip.MustParseAddrPort(at)}); err == nil || len(ports.open) != 0 {
			t.Errorf("%s was published", at)
		}
	}
}

func TestBothEndsOpenAtOnce(t *testing.T) {
	to := netip.MustParseAddrPort("127.0.0.1:8080")
	answer := func(s *Stream) {
		defer s.Close()
		_, _ = io.WriteString(s, s.To.String())
	}
	var worker *Tunnel
	supervisor := New(Supervisor, func(f *wire.Frame) { worker.Deliver(f) }, answer)
	worker = New(Worker, supervisor.Deliver, answer)
	for _, s := range []*Stream{worker.Open(to), supervisor.Open(to)} {
		if got, _ := io.ReadAll(s); string(got) != to.String() {
			t.Errorf("got %q", got)
		}
	}
}
