//go:build !linux

package sandbox

import (
	"errors"
	"io"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

func startWorker(*wire.Setup, int, io.Writer) (io.ReadWriteCloser, error) {
	return nil, errors.New("the landlock sandbox needs Linux")
}

func machineMemory() int64 { return 0 }
