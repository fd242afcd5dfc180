package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app"
)

const (
	statusDamaged    = 1
	statusUsage      = 2
	statusIncomplete = 3
	statusFailed     = 4
	statusExecFailed = 125
	statusSignal     = 128 // plus the signal's number
)

// exitStatus ends the process with nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usage marks a mistake in the command line or the configuration.
func usage(err error, hint string) error { return app.UsageError{Err: err, Hint: hint} }

// report prints an error and returns its exit status. Under exec every failure
// of Cordon's own is 125, since the small numbers belong to the command.
func report(err error, underExec bool) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	warn(err.Error())
	if mistake, _ := errors.AsType[app.UsageError](err); mistake.Hint != "" {
		fmt.Fprintln(os.Stderr, "hint:", plain.Block(mistake.Hint))
	}
	// The flag library's own exit errors, such as an unknown help topic, are all misuse.
	_, fromParser := err.(cli.ExitCoder) //nolint:errorlint // a wrapped one is a worker's exit
	switch {
	case underExec:
		return statusExecFailed
	case fromParser || errors.Is(err, supervisor.ErrUsage):
		return statusUsage
	}
	return statusFailed
}

func warn(text string) {
	fmt.Fprintln(os.Stderr, "cordon:", plain.Block(text))
}
