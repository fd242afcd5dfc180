package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/view"
)

const noRuns = "this project has no runs yet"

func runsCommand() *cli.Command {
	return &cli.Command{
		Name:      "runs",
		Usage:     "list this project's runs, oldest first",
		UsageText: "cordon runs [--json]",
		Flags:     []cli.Flag{jsonFlag("print one JSON object a line")},
		Action:    listRuns,
	}
}

func listRuns(c *cli.Context) error {
	if c.Args().Present() {
		return usage(fmt.Errorf("runs takes no argument, and got %q", c.Args().First()), "`cordon trace show ID` shows one run")
	}
	project, _, err := findProject()
	if err != nil {
		return err
	}
	runs, problems := project.Traces().List()
	return printListing(c, runs, problems, noRuns, func(w io.Writer) error { return view.Runs(w, runs) })
}

// printListing prints rows as JSON lines or as a table, or says none, and then reports the damage.
func printListing[T any](c *cli.Context, rows []T, damage []error, none string, table func(io.Writer) error) (err error) {
	switch {
	case c.Bool("json"):
		err = printLines(rows)
	case len(rows) == 0:
		warn(none)
	default:
		err = buffered(table)
	}
	if err != nil {
		return err
	}
	return reportDamage(damage)
}

// buffered writes to standard output in large pieces, since a table writes each cell by itself.
func buffered(write func(io.Writer) error) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	return cmp.Or(write(out), out.Flush())
}

// printLines prints one JSON object a line.
func printLines[T any](values []T) error {
	return buffered(func(w io.Writer) error {
		lines := jsonLines(w)
		for _, value := range values {
			if err := lines.Encode(value); err != nil {
				return err
			}
		}
		return nil
	})
}

func reportDamage(problems []error) error {
	for _, problem := range problems {
		warn(problem.Error())
	}
	if len(problems) > 0 {
		return exitStatus(statusDamaged)
	}
	return nil
}

// jsonLines encodes for standard output, by way of stdout. An event comes out as
// its stored bytes, except that a terminal gets more characters as \u escapes.
func jsonLines(stdout io.Writer) *json.Encoder {
	enc := json.NewEncoder(jsonOutput(stdout))
	enc.SetEscapeHTML(false)
	return enc
}

func jsonOutput(stdout io.Writer) io.Writer {
	if console.IsTerminal(os.Stdout) {
		return plain.JSONWriter{To: stdout}
	}
	return stdout
}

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
	return printListing(c, sessions, problems, "this project has no sessions yet", func(w io.Writer) error { return view.Sessions(w, sessions) })
}
