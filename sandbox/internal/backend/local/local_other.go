//go:build !linux

package local

import (
	"context"
	"errors"
	"runtime"

	"github.com/cordon/cordon/sandbox/internal/backend"
)

var errNotLinux = errors.New("the landlock sandbox needs Linux")

func (Backend) Predict(backend.Plan) (c backend.Confinement, _ error) { return c, errNotLinux }

func (Backend) Start(context.Context, backend.Plan) (*backend.Worker, error) { return nil, errNotLinux }

func Machine() backend.Machine { return backend.Machine{Cores: runtime.NumCPU()} }
