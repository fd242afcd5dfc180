//go:build !linux

package journal

import (
	"errors"
	"os"
)

const searchOnly = os.O_RDONLY

func reflink(_, _ *os.File) error { return errors.ErrUnsupported }

func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}
