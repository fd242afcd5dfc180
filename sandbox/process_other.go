//go:build !linux

package sandbox

import (
	"errors"
	"io"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

var errNotLinux = errors.New("the landlock sandbox needs Linux")

func startWorker(*wire.Setup, Recorder, io.Writer) (io.ReadWriteCloser, error) {
	return nil, errNotLinux
}

func machineMemory() int64 { return 0 }

func landlockABI(int) (int, error) { return 0, errNotLinux }
