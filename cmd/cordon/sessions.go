package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/view"
)

func sessionsCommand() *cli.Command {
	return &cli.Command{
		Name:      "sessions",
		Usage:     "list this project's sessions, oldest first",
		UsageText: "cordon sessions [--json]",
		Flags:     []cli.Flag{jsonFlag("print one JSON object a line")},
		Action:    listSessions,
	}
}

func listSessions(c *cli.Context) error {
	if c.Args().Present() {
		return usage(fmt.Errorf("sessions takes no argument, and got %q", c.Args().First()), "`cordon trace show ID` shows one session")
	}
	project, _, err := findProject()
	if err != nil {
		return err
	}
	sessions, problems := project.Sessions()
	switch {
	case c.Bool("json"):
		err = printLines(sessions)
	case len(sessions) == 0:
		warn("this project has no sessions yet")
	default:
		err = buffered(func(w io.Writer) error { return view.Sessions(w, sessions) })
	}
	if err != nil {
		return err
	}
	return reportDamage(problems)
}
