//go:build !linux

package sandbox

import (
	"errors"
	"io"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

func startWorker(*wire.Setup, Spec, io.Writer) (io.ReadWriteCloser, error) {
	return nil, landlockUsable()
}

func machineMemory() int64 { return 0 }

func landlockUsable() error { return errors.New("the landlock sandbox needs Linux") }
