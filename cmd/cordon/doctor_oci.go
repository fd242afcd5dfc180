package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/app/config"
)

// describeSandbox prints what `cordon exec` would get in this project, with the same flags.
func describeSandbox(c *cli.Context) error {
	session, _, _, err := openWithoutModel(c, config.ExecSettings())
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
