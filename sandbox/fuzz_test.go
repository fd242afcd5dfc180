package sandbox

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/sandbox/internal/tunnel"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Whatever a worker sends, the box ends with an error, and hands on no path that climbs.
func FuzzReplies(f *testing.F) {
	for _, replies := range [][]wire.Reply{
		{{ID: 1, Stdout: []byte("a")}, {ID: 1, WantInput: true}, {ID: 1, Done: &wire.Done{Changed: []string{"a"}, Refused: []wire.Refusal{{Kind: "write"}}}}},
		{{ID: 1, Change: &wire.Change{Path: "a/b", From: "/c"}}, {ID: 1, Change: &wire.Change{Path: "a", From: "../b"}}, {ID: 1, Change: &wire.Change{Path: "/a/../b"}}},
		{{ID: 1, Done: &wire.Done{}}, {ID: 1, Done: &wire.Done{}}, {ID: 2, Stderr: []byte("a")}, {Ready: &wire.Ready{ABI: 1}}},
		{{Frame: &wire.Frame{Stream: 2, Open: true}}, {Frame: &wire.Frame{Stream: 2, Data: []byte("a")}}, {Frame: &wire.Frame{Stream: 2, Taken: 9}}},
	} {
		var stream bytes.Buffer
		worker := wire.NewConn[wire.Reply, wire.Request](nil, &stream)
		for _, reply := range replies {
			if err := worker.Send(reply); err != nil {
				f.Fatal(err)
			}
		}
		f.Add(stream.Bytes())
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		b := &Box{
			conn:   wire.NewConn[wire.Request, wire.Reply](bytes.NewReader(stream), io.Discard),
			tunnel: tunnel.New(tunnel.Supervisor, func(*wire.Frame) {}, func(*tunnel.Stream) {}),
			close:  func() error { return nil },
			ended:  make(chan struct{}),
		}
		b.spec.Recorder.Before = func(c Change) error {
			if c.Path == "" || slices.Contains(strings.Split(c.Path+"/"+c.From, "/"), "..") {
				t.Errorf("the journal is told of %+v", c)
			}
			return nil
		}
		b.jobs = map[uint64]*job{}
		b.enlist(&job{outputs: [3]io.Writer{1: io.Discard, 2: io.Discard}})
		b.receive()
		if !errors.Is(b.cause, ErrUnavailable) {
			t.Errorf("the box ended with %v", b.cause)
		}
	})
}
