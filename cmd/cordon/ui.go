package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/jobcontrol"
	"github.com/cordon/cordon/cmd/cordon/internal/tui"
	"github.com/cordon/cordon/supervisor/app/config"
)

const uiName = "ui"

func uiCommand() *cli.Command {
	return &cli.Command{
		Name:      uiName,
		Usage:     "open the terminal UI, as cordon does with no command",
		UsageText: "cordon [--resume [ID]] [FLAGS]",
		Flags:     append(settingFlags(config.Settings), resumeFlag()),
		Action:    openUI,
	}
}

// defaultToUI names the UI's command in a command line that has none.
func defaultToUI(args []string) []string {
	if len(args) > 0 && (!strings.HasPrefix(args[0], "-") || slices.Contains([]string{"h", "help", "v", "version"}, strings.TrimLeft(args[0], "-"))) {
		return args
	}
	return append([]string{uiName}, args...)
}

func openUI(c *cli.Context) error {
	if err := checkUI(c); err != nil {
		return err
	}
	setup, err := taskSetup(c)
	if err != nil {
		return err
	}
	// Left to the runtime, this would end the process with the terminal still raw.
	interrupt := watchSignals(c.Context, syscall.SIGABRT)
	backend, err := tui.NewBackend(interrupt.ctx, setup, trustRequest)
	if err != nil {
		return err
	}
	// Also after a crash of the UI, so that no run outlives it and every trace is closed.
	defer backend.Close()
	err = tui.Run(interrupt.ctx, backend, interrupt.job)
	if jobcontrol.HungUp(os.Stdin) { // The failed read can come before the signal.
		interrupt.stop(signalled(syscall.SIGHUP))
	}
	if id := backend.Status().Session; backend.Resumable() {
		warn("to go on: cordon --resume " + id)
	}
	return cmp.Or(interrupt.err(), err)
}

func checkUI(c *cli.Context) error {
	switch first := c.Args().First(); {
	case c.App.Command(first) != nil:
		return usage(fmt.Errorf("a flag comes before the command %s", first), "flags follow the command's name; see `cordon --help`")
	case c.Args().Present():
		return usage(fmt.Errorf("the terminal UI takes no task, and got %q", first), `type it there, or use cordon run "TASK"`)
	case !console.IsTerminal(os.Stdin) || !console.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return usage(errors.New("the terminal UI needs a terminal"), "`cordon run \"TASK\"` works without one; `cordon --help` lists the commands")
	}
	return checkResume(c)
}
