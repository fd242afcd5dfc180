package worker

import (
	"context"
	"io"
	"time"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// restoreTime bounds the wait for restores when the worker ends. What one
// leaves behind after that, the workspace's next writer clears away.
const restoreTime = 2 * time.Second

func (j *job) restore(ctx context.Context, op *wire.Restore) wire.Done {
	defer j.restores.Done()
	actor := j.gate.Actor(true, j.ask)
	actor.Call = op.Call
	var done wire.Done
	if err := actor.Restore(op, func(w io.Writer) error { return j.copyInput(ctx, w) }); err != nil {
		done.Failed, done.Text = true, err.Error()
	}
	done.Changed, done.Refused = actor.Report()
	return done
}

func (j *job) copyInput(ctx context.Context, w io.Writer) error {
	for {
		j.send(wire.Reply{WantInput: true})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case data, more := <-j.input:
			if _, err := w.Write(data); err != nil || !more {
				return err
			}
		}
	}
}

// endRestores lets each restore finish its step or take it back.
func (w *worker) endRestores() {
	for _, found := range w.jobs.Range {
		if j, ok := found.(*job); ok {
			j.cancel(nil)
		}
	}
	ended := make(chan struct{})
	go func() { w.restores.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-time.After(restoreTime):
	}
}
