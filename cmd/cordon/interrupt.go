package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/jobcontrol"
	"github.com/cordon/cordon/sandbox"
)

const (
	// duplicateSignalTime is how soon a repeated signal is taken for the same one. timeout and npm pass on what their group gets too.
	duplicateSignalTime = 50 * time.Millisecond
	// sealTime is how long the traces get to close after a second signal.
	sealTime = 2 * time.Second
	// stallTime is how long an interrupted run waits for a reader that has stopped reading.
	stallTime = time.Second
)

// interruption ends a run in good order, its traces closed, on a signal or
// when its output can no longer be written. The context's cause is the error to exit with.
type interruption struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	job  *jobcontrol.Job
}

// signalled is the cause that a trace records. It holds the exit status, and the signal that commands get.
type signalled syscall.Signal

func (s signalled) Error() string { return "signal: " + syscall.Signal(s).String() }

func (s signalled) Unwrap() []error {
	passed := sandbox.Signal(s)
	if syscall.Signal(s) == syscall.SIGPIPE || syscall.Signal(s) == syscall.SIGABRT {
		passed = sandbox.Signal(syscall.SIGTERM) // These two signals concern Cordon alone, so commands get SIGTERM.
	}
	return []error{exitStatus(statusSignal + int(s)), passed}
}

func watchSignals(parent context.Context, more ...os.Signal) interruption {
	ctx, stop := context.WithCancelCause(parent)
	// Catching SIGPIPE turns it into a write error. Ignoring it would too, but
	// commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(more, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)...)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	i := interruption{ctx, stop, jobcontrol.Follow(sandbox.Pause)}
	go i.escalate(signals)
	return i
}

// escalate stops the run at the first signal, kills its commands at the second, and exits at the third.
func (i interruption) escalate(signals <-chan os.Signal) {
	first, _ := (<-signals).(syscall.Signal)
	i.stop(signalled(first))
	awaitRepeat(signals)
	exit := func() { os.Exit(statusSignal + int(first)) }
	time.AfterFunc(sealTime, exit)
	go sandbox.KillCommands()
	awaitRepeat(signals)
	exit()
}

// awaitRepeat passes over SIGHUP, which a closing terminal sends once by the shell and once by the kernel.
func awaitRepeat(signals <-chan os.Signal) {
	began := time.Now()
	for s := range signals {
		if s != syscall.SIGHUP && time.Since(began) > duplicateSignalTime {
			return
		}
	}
}

func (i interruption) err() error { return context.Cause(i.ctx) }

// guard returns w, changed so that a failed write stops the run, and a stuck one does not hold up its end.
func (i interruption) guard(w io.Writer) io.Writer {
	return guarded{stop: i.stop, to: &stallingWriter{ended: i.ctx.Done(), to: w}}
}

// guardProgress is guard for output that may be lost. As in any pipeline, it still ends when the reader does.
func (i interruption) guardProgress(w io.Writer) io.Writer {
	return guarded{stop: i.stop, to: &stallingWriter{ended: i.ctx.Done(), to: w}, optional: true}
}

// guarded stops the run when a write fails.
type guarded struct {
	stop     context.CancelCauseFunc
	to       io.Writer
	optional bool
}

func (g guarded) Write(p []byte) (int, error) {
	switch _, err := g.to.Write(p); {
	case errors.Is(err, syscall.EPIPE):
		g.stop(signalled(syscall.SIGPIPE))
		return 0, err
	case err == nil, g.optional:
	case isHangUp(err):
		// No error goes back: it would reach a command as SIGPIPE, in the middle of its cleaning up.
		if !signal.Ignored(syscall.SIGHUP) {
			g.stop(signalled(syscall.SIGHUP))
		}
	default:
		g.stop(fmt.Errorf("output was lost: %w", err))
		return 0, err
	}
	return len(p), nil
}

// stallingWriter drops all output once a write has stalled in a run that has ended.
type stallingWriter struct {
	ended     <-chan struct{}
	to        io.Writer
	abandoned atomic.Bool
}

func (a *stallingWriter) Write(p []byte) (int, error) {
	if a.abandoned.Load() {
		return len(p), nil
	}
	written, own := make(chan error, 1), bytes.Clone(p) // The write may outlast this call.
	go func() {
		_, err := a.to.Write(own)
		written <- err
	}()
	var err error
	select {
	case err = <-written:
	case <-a.ended:
		select {
		case err = <-written:
		case <-time.After(stallTime):
			a.abandoned.Store(true)
		}
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// isHangUp tells a closed terminal from a failing disk, which gives the same error.
func isHangUp(err error) bool {
	return errors.Is(err, syscall.EIO) && (jobcontrol.HungUp(os.Stdout) || jobcontrol.HungUp(os.Stderr))
}
