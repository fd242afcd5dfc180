package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// interruption ends a run in good order, its traces closed, on a signal or
// when its output can no longer be written. The context's cause is the error to exit with.
type interruption struct {
	ctx  context.Context
	stop context.CancelCauseFunc
}

// signalled is the cause that a trace records, and the exit status that goes with it.
type signalled syscall.Signal

func (s signalled) Error() string { return "signal: " + syscall.Signal(s).String() }
func (s signalled) Unwrap() error { return exitStatus(statusSignal + int(s)) }

func watchSignals(parent context.Context, more ...os.Signal) interruption {
	ctx, stop := context.WithCancelCause(parent)
	// Catching SIGPIPE turns it into a write error. Ignoring it would too, but
	// commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, append(more, syscall.SIGINT, syscall.SIGTERM)...)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		signal.Stop(signals) // a second signal kills at once
		stop(signalled(number))
	}()
	return interruption{ctx, stop}
}

func (i interruption) err() error { return context.Cause(i.ctx) }

// guard returns w, changed so that a failed write stops the run.
func (i interruption) guard(w io.Writer) io.Writer { return guarded{w, i.stop} }

type guarded struct {
	to   io.Writer
	stop context.CancelCauseFunc
}

func (g guarded) Write(p []byte) (int, error) {
	n, err := g.to.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		g.stop(signalled(syscall.SIGPIPE))
	} else if err != nil {
		g.stop(fmt.Errorf("output was lost: %w", err))
	}
	return n, err
}
