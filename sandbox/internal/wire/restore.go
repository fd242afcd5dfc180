package wire

import (
	"errors"
	"io/fs"
)

// Restore puts Path from one state into another. A file's contents follow as Input.
type Restore struct {
	Path     string
	From, To PathState
}

// PathState mirrors sandbox.PathState.
type PathState struct {
	Exists bool
	Mode   fs.FileMode
	SHA256 string
	Target string
}

// A failed Restore gives its cause as Done.Text, by which these two are recognised.
var (
	ErrChanged  = errors.New("changed meanwhile")
	ErrNotEmpty = errors.New("the folder is not empty")
)
