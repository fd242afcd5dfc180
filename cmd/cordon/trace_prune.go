package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

func tracePruneCommand() *cli.Command {
	return &cli.Command{
		Name:        "prune",
		Usage:       "remove old sessions of this project, and record that in its ledger",
		UsageText:   "cordon trace prune [--older-than TIME] [--dry-run] [--json] [SESSION]",
		Description: "A session goes with its traces, history and journals, so it can no longer be resumed or undone.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "older-than", Aliases: []string{"before"}, Usage: "sessions last active before `TIME`: " + timeForms},
			&cli.BoolFlag{Name: "dry-run", Usage: "say which sessions would go, and remove nothing", DisableDefaultText: true},
			jsonFlag("print the outcome as one JSON object"),
		},
		Action: pruneTraces,
	}
}

func pruneOptions(c *cli.Context, project supervisor.Project) (opts supervisor.PruneOptions, err error) {
	opts.DryRun = c.Bool("dry-run")
	if opts.Before, err = timeFlag(c, "older-than"); err != nil {
		return opts, usage(err, "")
	}
	if c.NArg() > 1 || c.NArg() == 0 && opts.Before.IsZero() {
		return opts, usage(errors.New("trace prune needs --older-than or one session's id"), "try `cordon trace prune --older-than 90d --dry-run`")
	}
	if c.NArg() == 0 {
		return opts, nil
	}
	runs, _ := traces.Catalog{Dir: project.SessionsDir()}.List() // A damaged session can be pruned too.
	prefix := c.Args().First()
	if runs, err = selectRuns(slices.DeleteFunc(runs, func(r traces.Run) bool { return !strings.HasPrefix(r.Session, prefix) }), prefix); err != nil {
		return opts, usage(fmt.Errorf("%q is not the id of one session of this project", prefix), "`cordon sessions` lists them")
	}
	opts.Session = runs[0].Session
	return opts, nil
}

func pruneTraces(c *cli.Context) error {
	project, _, err := findProject()
	if err != nil {
		return err
	}
	opts, err := pruneOptions(c, project)
	if err != nil {
		return err
	}
	report, err := project.Prune(opts)
	if c.Bool("json") {
		return cmp.Or(err, jsonLines(os.Stdout).Encode(report))
	}
	for _, session := range report.Sessions {
		_, printErr := fmt.Printf("%s  traces: %d\n", plain.Line(session.Session), len(session.Traces))
		err = cmp.Or(err, printErr)
	}
	for _, note := range report.Notes {
		warn(note)
	}
	if opts.DryRun {
		warn("dry run: nothing was removed")
	} else {
		warn(fmt.Sprintf("sessions removed: %d; bytes freed in the undo store: %d", len(report.Sessions), report.StoreBytes))
	}
	return err
}
