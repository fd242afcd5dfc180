// Package sandbox runs commands and file operations where the kernel, not a
// check of their text, decides what they can touch.
//
// A read-only command changes nothing outside its scratch folder and cache,
// and reaches no outside socket or process. A writing command can also change
// the workspace, except for its protected paths and secrets, and each change
// is announced first. It reaches allowed hosts through a proxy. The promise
// ends at the kernel, which is trusted, and at secrets in the workspace, which
// a writing command can read under Landlock.
//
// A box is the importing program, started again as a child or in a container:
// this package's
// initialisation takes over such a process before main runs.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/sandbox/internal/container"
	"github.com/cordon/cordon/sandbox/internal/egress"
	"github.com/cordon/cordon/sandbox/internal/host"
	"github.com/cordon/cordon/sandbox/internal/survey"
	"github.com/cordon/cordon/sandbox/internal/tunnel"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Box is one run's sandbox. It is safe for concurrent use.
type Box struct {
	spec       Spec
	scratch    string
	setup      *wire.Setup
	stream     io.ReadWriteCloser
	conn       *wire.Conn[wire.Request, wire.Reply]
	complaints firstBytes
	close      func() error

	// These are zero under Landlock.
	engine    *container.Engine
	sweeping  sync.WaitGroup
	shell     string
	contained Enforcement

	// proxy is nil in a box with no network. A container reaches it by the tunnel, and a child by the listener.
	proxy    *egress.Proxy
	listener *net.TCPListener
	tunnel   *tunnel.Tunnel

	// ended is closed when the stream is; cause is set before.
	ended chan struct{}
	cause error

	mu     sync.Mutex
	jobs   map[uint64]*job
	lastID uint64

	surveying sync.Mutex
	surveyed  *survey.Result
}

// Start returns a box whose confinement has been put in place, or an error
// that wraps ErrUnavailable.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := &Box{spec: spec, jobs: map[uint64]*job{}, ended: make(chan struct{})}
	b.close = sync.OnceValue(b.release)
	if err := b.start(ctx); err != nil {
		_ = b.Close() // its error would only repeat this one
		return nil, fmt.Errorf("%w: %w%s", ErrUnavailable, err, &b.complaints)
	}
	go b.receive()
	return b, nil
}

func (b *Box) start(ctx context.Context) error {
	g, err := b.spec.checked()
	if err != nil {
		return err
	}
	if b.scratch, err = newScratch(b.spec.Workspace.root); err != nil {
		return err
	}
	if b.spec.Backend == Docker {
		err = b.startContainer(ctx, g)
	} else if _, err = b.prepare(g, b.spec.Workspace.host, thisMachine()); err == nil {
		b.stream, err = startWorker(b.setup, b.spec, &b.complaints)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = b.Close() })()
	return b.greet()
}

// prepare describes the box, and derives the worker's Setup from that.
func (b *Box) prepare(g grants, h *host.Host, m machine) (d *specs.Spec, err error) {
	if b.setup, err = newSetup(b.spec, g, h, b.scratch); err != nil {
		return nil, err
	}
	if d, err = b.spec.describe(g, b.scratch, m); err != nil {
		return nil, err
	}
	derive(b.setup, d)
	if b.spec.Write && len(g.hosts) > 0 {
		err = b.startProxy(g.hosts, h, b.setup.Writer)
	}
	return d, err
}

// greet returns once the worker is confined and ready.
func (b *Box) greet() error {
	b.conn = wire.NewConn[wire.Request, wire.Reply](b.stream, b.stream)
	if err := b.conn.Send(wire.Request{Setup: b.setup}); err != nil {
		return fmt.Errorf("the worker did not start: %w", err)
	}
	// The walk runs while the worker starts.
	if _, err := b.spec.Workspace.survey(); err != nil {
		return err
	}
	switch reply, err := b.conn.Receive(); {
	case err != nil || reply.Ready == nil:
		return errors.New("the worker ended before it was ready")
	case reply.Ready.Err != "":
		return errors.New(reply.Ready.Err)
	default:
		b.setup.ABI = reply.Ready.ABI
		return nil
	}
}

// Enforcement says what confines the box.
func (b *Box) Enforcement() Enforcement {
	e := b.contained
	e.Backend, e.LandlockABI = cmp.Or(e.Backend, Landlock), b.setup.ABI
	e.Seccomp, e.Gate, e.Network, e.Secrets = true, true, "none", "hidden"
	if b.spec.Write && e.Backend == Landlock {
		e.Secrets = "reachable"
	}
	if b.proxy != nil {
		e.Network = "allowed hosts"
	}
	return e
}

// Close ends every process and connection of the box and removes its scratch folder.
func (b *Box) Close() error { return b.close() }

func (b *Box) release() (err error) {
	if b.stream != nil {
		err = b.stream.Close()
	}
	// The port is held for as long as the gate lets commands connect to it.
	if b.listener != nil {
		b.listener.Close()
	}
	if b.proxy != nil {
		b.proxy.Close()
	}
	if b.engine != nil {
		b.sweeping.Wait()
		b.engine.Close()
	}
	if b.scratch != "" {
		err = errors.Join(err, os.RemoveAll(b.scratch))
	}
	return err
}

// firstBytes keeps the start of what a worker says before it dies.
type firstBytes struct {
	mu   sync.Mutex
	text []byte
}

func (f *firstBytes) Write(p []byte) (int, error) {
	const most = 2 << 10
	f.mu.Lock()
	defer f.mu.Unlock()
	f.text = append(f.text, p[:min(len(p), most-len(f.text))]...)
	return len(p), nil
}

func (f *firstBytes) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.text) == 0 {
		return ""
	}
	return ": " + strings.TrimSpace(string(f.text))
}
