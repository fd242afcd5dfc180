package run

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/cordon/cordon/sandbox"
)

var (
	// ErrUsage matches every error that a different request or configuration would avoid.
	ErrUsage = errors.New("wrong usage")
	// ErrProvider matches every error that means the model's provider failed.
	ErrProvider = errors.New("the model's provider failed")
)

// usageError matches ErrUsage without adding its words to the message.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

// Usagef returns an error that matches ErrUsage.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// ErrStopped is the cause when one run is ended on purpose.
var ErrStopped = errors.New("stopped on purpose")

// ErrStoppedByUser is ErrStopped, where the user did it.
var ErrStoppedByUser = fmt.Errorf("%w by the user", ErrStopped)

// IncompleteError ends a run that is sound but cannot finish its task.
type IncompleteError string

func (e IncompleteError) Error() string { return string(e) }

// NoTraceFolder explains a failure to make the folder of a session.
func NoTraceFolder(err error) error {
	return fmt.Errorf("nothing runs without a trace: %w\nhint: CORDON_HOME must name a folder that you can write to, outside the project", err)
}

// BoxFailure marks an error from a box as the sandbox's, unless the run was ended from outside.
func BoxFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, sandbox.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", sandbox.ErrUnavailable, err)
}

// Recovering turns a panic into the run's failure, so that its processes still end, its trace is
// closed and a caller that holds the terminal can give it back.
func Recovering(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a bug in Cordon: %v\n%s", fault, debug.Stack())
		}
	}()
	return work(ctx)
}
