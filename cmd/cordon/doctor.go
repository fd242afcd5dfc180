package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/sandbox"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "find what this machine enforces, by trying it",
		UsageText:   "cordon doctor [--json]",
		Description: "Every attempt is on temporary files, listeners and a process of its own making.",
		Flags:       []cli.Flag{jsonFlag("print one JSON object a line")},
		Action:      examineMachine,
	}
}

func examineMachine(c *cli.Context) error {
	if c.Args().Present() {
		return usage(fmt.Errorf("doctor takes no argument, and got %q", c.Args().First()), "")
	}
	interrupt := watchSignals(c.Context)
	findings, err := sandbox.Doctor(interrupt.ctx)
	if stopped := interrupt.err(); stopped != nil {
		return stopped
	}
	printFindings(interrupt.guard(os.Stdout), findings, c.Bool("json"))
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f sandbox.Finding) bool { return f.Status == "failed" }) {
		warn("a check failed: do not rely on the sandbox on this machine")
		return exitStatus(statusDamaged)
	}
	return nil
}

func printFindings(stdout io.Writer, findings []sandbox.Finding, asJSON bool) {
	for _, f := range findings {
		if asJSON {
			_ = jsonLines(stdout).Encode(f) // the guard keeps the error
			continue
		}
		fmt.Fprintf(stdout, "%-9s %-19s %s\n", f.Status, f.Check, plain.Line(f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(stdout, "%29s fix: %s\n", "", f.Fix)
		}
	}
}
