package sandbox

import (
	"context"
	"fmt"

	"github.com/cordon/cordon/sandbox/internal/container"
)

// The backends, for Spec.Backend.
const (
	Landlock = "landlock"
	Docker   = "docker"
)

// Choose returns the backend that was asked for, if it is usable, and never another. With none
// asked for it returns Landlock, or else Docker and a notice of why. Its errors wrap ErrUnavailable.
func Choose(ctx context.Context, asked string) (backend, notice string, err error) {
	switch asked {
	case Landlock:
		_, err = landlockABI(0)
	case Docker:
		err = container.Ping(ctx)
	case "":
		_, lacking := landlockABI(0)
		if lacking == nil {
			return Landlock, "", nil
		}
		if err = container.Ping(ctx); err == nil {
			return Docker, "using the docker sandbox: " + lacking.Error(), nil
		}
		err = fmt.Errorf("%w; and %w", lacking, err)
	default:
		err = unknownBackend(asked)
	}
	if err != nil {
		return "", "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return asked, "", nil
}

func unknownBackend(name string) error {
	return fmt.Errorf("unknown sandbox %q; use %s or %s", name, Landlock, Docker)
}
