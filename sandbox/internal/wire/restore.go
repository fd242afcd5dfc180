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

// PathState mirrors sandbox.PathState.
type PathState struct {
	Exists         bool
	Mode           fs.FileMode
	SHA256         string
	Target         string
	Size, Modified int64
	Sparse         bool
}

// A failed Restore gives its cause as Done.Text, by which these are recognised.
var (
	ErrChanged  = errors.New("changed meanwhile")
	ErrNotEmpty = errors.New("the folder is not empty")
	ErrNoSpace  = errors.New("the workspace's disk is full")
)
