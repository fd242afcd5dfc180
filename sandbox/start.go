package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/sandbox/internal/host"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// backgroundStarts keeps a crowd of starting workers from starving the program that is not waiting for them.
var backgroundStarts = make(chan struct{}, runtime.NumCPU())

// Start returns a box whose confinement has been put in place, or an error that wraps ErrUnavailable.
// With Spec.Background, the box's operations wait for the former and return the latter.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := &Box{spec: spec, jobs: map[uint64]*job{}, started: make(chan struct{}), ended: make(chan struct{}), abandon: func() {}}
	b.close = sync.OnceValue(b.release)
	g, err := spec.checked()
	if err == nil && spec.Backend != Docker {
		b.enforcement.LandlockABI, err = landlockABI(spec.maxABI)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if spec.Background && spec.Backend != Docker {
		ctx, b.abandon = context.WithCancel(ctx)
		go b.startInTurn(ctx, g)
	} else if b.start(ctx, g); b.unavailable != nil {
		return nil, b.unavailable
	} else {
		b.enforcement.LandlockABI = b.setup.ABI // Only its worker knows a container's.
	}
	b.enforcement.complete(spec, g)
	return b, nil
}

func (e *Enforcement) complete(spec Spec, g grants) {
	e.Backend, e.Seccomp, e.Gate, e.Network, e.Secrets = cmp.Or(spec.Backend, Landlock), true, true, "none", "hidden"
	if spec.Write && e.Backend == Landlock {
		e.Secrets = "reachable"
	}
	if spec.Write && len(g.hosts) > 0 {
		e.Network = "allowed hosts"
	}
}

func (b *Box) startInTurn(ctx context.Context, g grants) {
	select {
	case backgroundStarts <- struct{}{}:
		defer func() { <-backgroundStarts }()
	case <-ctx.Done():
	}
	b.start(ctx, g)
}

func (b *Box) start(ctx context.Context, g grants) {
	defer close(b.started)
	if err := b.connect(ctx, g); err != nil {
		_ = b.close() // its error would only repeat this one
		b.unavailable = fmt.Errorf("%w: %w%s", ErrUnavailable, cmp.Or(ctx.Err(), err), &b.complaints)
		return
	}
	b.serve()
}

// await returns once the box can be used.
func (b *Box) await(ctx context.Context) error {
	select {
	case <-b.started:
		return cmp.Or(ctx.Err(), b.unavailable)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Box) connect(ctx context.Context, g grants) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if b.scratch, err = newScratch(b.spec.Workspace.root); err != nil {
		return err
	}
	if b.spec.Backend == Docker {
		err = b.startContainer(ctx, g)
	} else if _, err = b.prepare(g, b.spec.Workspace.host, thisMachine()); err == nil {
		b.setup.ABI = b.enforcement.LandlockABI
		b.stream, err = startWorker(b.setup, b.spec.Recorder, &b.complaints)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = b.close() })()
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
