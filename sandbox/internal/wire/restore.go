package wire

import (
	"errors"
	"io/fs"
)

// Restore mirrors sandbox.RestoreOp. A file's contents follow as Input.
type Restore struct {
	Call, Path  string
	From, To    PathState
	Kept        string
	RemoveFirst bool
}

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
	// A file with no hash is known by its Size, and by when it was Modified, in nanoseconds since 1970.
	// A restored file is given that time, unless it is zero.
	Size, Modified int64
	// Sparse means that a file has holes.
	Sparse bool
}

// A failed Restore gives its cause as Done.Text, by which these are recognised.
var (
	ErrChanged  = errors.New("changed meanwhile")
	ErrNotEmpty = errors.New("the folder is not empty")
	ErrNoSpace  = errors.New("the workspace's disk is full")
)
