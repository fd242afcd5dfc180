//go:build !linux

package journal

import (
	"errors"
	"os"
)

const searchOnly = os.O_RDONLY

func reflink(_, _ *os.File) error { return errors.ErrUnsupported }
