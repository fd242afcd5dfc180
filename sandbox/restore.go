package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// PathState is what lies at a path. The zero value means nothing.
type PathState wire.PathState

// RestoreOp puts one path into a given state.
type RestoreOp struct {
	// ID is handed back in each Change.
	ID string
	// Path is relative to the workspace, or absolute. Its folder must exist, unless To is nothing.
	Path string
	// From is the state that the path must still have, and To the one that it gets.
	From, To PathState
	// Content is read if To is a file whose hash is not From's.
	Content io.Reader
	// Kept, if set, names a file in the Recorder's Kept that has those contents. It is moved into place if it can be.
	Kept string
	// RemoveFirst frees the space of what is there, where there is no room for both. That takes two steps.
	RemoveFirst bool
}

// These errors of Restore mean that the path was left as it was.
var (
	// ErrChanged means that the path is in neither state, or that its folder is missing or lies behind a link.
	ErrChanged = wire.ErrChanged
	// ErrNotEmpty means that a folder that was to go holds something.
	ErrNotEmpty = wire.ErrNotEmpty
	// ErrNoSpace means that the new contents do not fit. With RemoveFirst, the old ones may have gone.
	ErrNoSpace = wire.ErrNoSpace
)

// Restore changes one path in one step, under the rules for any other change. A path that is
// already in the state To is left alone, with no error. Read-only files and folders are no obstacle,
// nor are ask rules and secrets, so it is for the user's own commands and not for a model's.
func (b *Box) Restore(ctx context.Context, op RestoreOp) error {
	if !wellNamed(op.Path) {
		return fmt.Errorf("the path %q is not clean, or leads out of the workspace", op.Path)
	}
	if op.To.Mode&(fs.ModeDevice|fs.ModeCharDevice|fs.ModeIrregular) != 0 {
		return fmt.Errorf("%q was a device or of an unknown kind, which cannot be restored", op.Path)
	}
	content := &watchedReader{from: cmp.Or[io.Reader](op.Content, strings.NewReader(""))}
	j := &job{call: op.ID, stdin: content}
	done, err := b.do(ctx, j, wire.Request{Restore: &wire.Restore{
		Call: op.ID, Path: op.Path, From: wire.PathState(op.From), To: wire.PathState(op.To), Kept: op.Kept, RemoveFirst: op.RemoveFirst,
	}})
	if err != nil || !done.Failed {
		return err
	}
	for _, known := range []error{ErrChanged, ErrNotEmpty, ErrNoSpace} {
		if done.Text == known.Error() {
			return known
		}
	}
	if failure := content.failure.Load(); failure != nil {
		return fmt.Errorf("read the contents to restore: %w", *failure)
	}
	return cmp.Or(ctx.Err(), errors.New(done.Text))
}

// watchedReader keeps the cause of a failed read, which the worker sees only as an early end.
type watchedReader struct {
	from    io.Reader
	failure atomic.Pointer[error]
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure.Store(&err)
	}
	return n, err
}
