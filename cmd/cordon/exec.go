package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor"
)

const maxRefusalsShown = 10

func execCommand() *cli.Command {
	return &cli.Command{
		Name:        "exec",
		Usage:       "run one command in the sandbox, read-only unless --write",
		UsageText:   "cordon exec [FLAGS] -- PROGRAM [ARGUMENT...]",
		Description: "Input, output and exit status pass through. Status 125 is a failure of Cordon's own.",
		Flags: append([]cli.Flag{
			// No variable: a right to write is never picked up from the environment.
			&cli.BoolFlag{Name: "write", Usage: "let the command change the workspace", DisableDefaultText: true},
			setting("timeout", "4h", "end the command after `DURATION`, such as 90s or 10m"),
		}, sandboxFlags()...),
		Action: execProgram,
	}
}

func execProgram(c *cli.Context) error {
	options, err := readSettings(c)
	if err != nil {
		return err
	}
	if err := requireWrite(c, &options.Grants); err != nil {
		return err
	}
	if c.Args().First() == "" {
		return usage(errors.New("no command"), c.Command.UsageText)
	}
	var dir string
	if options.Project, dir, err = findProject(); err != nil {
		return err
	}
	session, err := supervisor.NewSession(options)
	if err != nil {
		return err
	}
	interrupt := watchSignals(c.Context)
	command := supervisor.Exec{
		Args: c.Args().Slice(), Dir: dir, Write: c.Bool("write"),
		Stdin: os.Stdin, Stdout: interrupt.guard(os.Stdout),
	}
	// Left nil, stderr shares stdout's pipe, which keeps the two in order.
	if !sameFile(os.Stdout, os.Stderr) {
		command.Stderr = interrupt.guard(os.Stderr)
	}
	outcome, err := session.Exec(interrupt.ctx, command)
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	explain(outcome.Result, outcome.Hints)
	return exitStatus(outcome.Result.ExitCode)
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// explain speaks only where the sandbox may be why the command failed.
func explain(result sandbox.Result, hints []string) {
	if result.Limit != "" {
		warn("the command hit a limit: " + plain.Line(result.Limit))
	}
	if result.ExitCode == 0 {
		return
	}
	needsWrite := false
	for i, r := range result.Refused {
		needsWrite = needsWrite || r.Kind == "write"
		if i < maxRefusalsShown {
			warn(plain.Line(fmt.Sprintf("refused %s %s: %s", r.Op, r.Target, r.Reason)))
		}
	}
	if more := len(result.Refused) - maxRefusalsShown; more > 0 {
		warn(fmt.Sprintf("%d more refusals are in the trace", more))
	}
	for _, hint := range hints {
		fmt.Fprintln(os.Stderr, "hint:", plain.Line(hint))
	}
	if needsWrite {
		fmt.Fprintln(os.Stderr, "hint: `cordon exec --write` lets a command change the workspace")
	}
}
