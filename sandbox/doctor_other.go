//go:build !linux

package sandbox

import (
	"context"
	"fmt"
)

func examine(context.Context) ([]Finding, error) {
	return nil, fmt.Errorf("%w: the landlock sandbox needs Linux", ErrUnavailable)
}
