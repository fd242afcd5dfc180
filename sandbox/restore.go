package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// PathState is what lies at a path. The zero value means nothing.
type PathState struct {
	Exists bool
	// Mode holds the type (none for a file, fs.ModeDir, fs.ModeSymlink or fs.ModeNamedPipe), the
	// permissions, and the setuid, setgid and sticky bits. A link's permissions are ignored.
	Mode fs.FileMode
	// SHA256 is the hash of a file's contents, in hexadecimal.
	SHA256 string
	// Target is a link's text.
	Target string
}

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
}

// These errors of Restore mean that the path was left as it was.
var (
	// ErrChanged means that the path is in neither state, or that its folder is missing or lies behind a link.
	ErrChanged = errors.New("changed meanwhile")
	// ErrNotEmpty means that a folder that was to go holds something.
	ErrNotEmpty = errors.New("the folder is not empty")
)

// Restore changes one path in one step, under the rules for any other change. A path that is
// already in the state To is left alone, with no error. Read-only files and folders are no obstacle.
func (b *Box) Restore(ctx context.Context, op RestoreOp) error {
	return errors.ErrUnsupported
}
