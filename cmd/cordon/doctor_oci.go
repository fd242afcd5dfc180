package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/config"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
)

// describeSandbox prints what `cordon exec` would get in this project, with the same flags.
func describeSandbox(c *cli.Context) error {
	project, _, err := findProject()
	if err != nil {
		return err
	}
	settings, err := readSettings(c, project, config.ExecSettings())
	if err != nil {
		return err
	}
	if err := requireWrite(c, &settings.Grants); err != nil {
		return err
	}
	session, err := supervisor.NewSession(settings.Options)
	if err != nil {
		return err
	}
	tier := policy.ReadOnly
	if c.Bool("write") {
		tier = policy.Full
	}
	interrupt := watchSignals(c.Context)
	description, err := session.Describe(interrupt.ctx, tier)
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	out := jsonLines(os.Stdout)
	if !c.Bool("json") {
		out.SetIndent("", "  ")
	}
	return out.Encode(description)
}
