package supervisor

import (
	"errors"
	"fmt"
)

var (
	// ErrUsage matches every error that a different request or configuration would avoid.
	ErrUsage = errors.New("wrong usage")
	// ErrProvider matches every error that means the model's provider failed.
	ErrProvider = errors.New("the model's provider failed")
)

// usageError matches ErrUsage without adding its words to the message.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
