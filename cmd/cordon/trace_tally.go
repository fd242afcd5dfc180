package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/tally"
	"github.com/cordon/cordon/cmd/cordon/internal/view"
	"github.com/cordon/cordon/traces"
)

func traceCostCommand() *cli.Command {
	return &cli.Command{
		Name:        "cost",
		Usage:       "sum tokens and cost by agent, model, session or day",
		UsageText:   "cordon trace cost [--by GROUP] [--json] [ID | FOLDER]",
		Description: aboutTraceTrees,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "by", Value: "agent", Usage: "sum by `GROUP`: agent, model, session or day (in UTC)"},
			dirFlag(), jsonFlag("print one JSON object a group"),
		},
		Action: sumCosts,
	}
}

func traceSecretsCommand() *cli.Command {
	return &cli.Command{
		Name:        "secrets",
		Usage:       "list the secrets that runs saw, were refused or could reach, as fingerprints",
		UsageText:   "cordon trace secrets [--json] [ID | FOLDER]",
		Description: aboutTraceTrees,
		Flags:       []cli.Flag{dirFlag(), jsonFlag("print one JSON object a row")},
		Action:      listSecrets,
	}
}

func sumCosts(c *cli.Context) error {
	costs := &tally.Costs{By: strings.ToLower(c.String("by"))}
	if !slices.Contains(tally.Groupings, costs.By) {
		return usage(fmt.Errorf("--by: cannot sum by %q", c.String("by")), "use one of "+strings.Join(tally.Groupings, ", "))
	}
	set, err := locateTrees(c)
	if err != nil {
		return err
	}
	for run, e := range set.events() {
		costs.Add(run, e)
	}
	if costs.Unanswered > 0 {
		warn(fmt.Sprintf("requests with no recorded reply, which may have been billed too: %d", costs.Unanswered))
	}
	return printListing(c, costs.Rows(), set.Problems, "no model replies are recorded", func(w io.Writer) error { return view.Costs(w, costs) })
}

func listSecrets(c *cli.Context) error {
	set, err := locateTrees(c)
	if err != nil {
		return err
	}
	var secrets tally.Secrets
	for run, e := range set.events() {
		secrets.Add(run, e)
	}
	secrets.Sort()
	return printListing(c, secrets.Rows, set.Problems, "no secret is recorded as seen, refused or reachable", func(w io.Writer) error { return view.Secrets(w, secrets.Rows) })
}

const aboutTraceTrees = aboutTraceSet + " A run is taken with the runs that it delegated to."

func locateTrees(c *cli.Context) (*traceSet, error) {
	set, err := locateTraces(c)
	if err == nil {
		set.Runs = withDescendants(set.Runs, set.Folder.Runs)
	}
	return set, err
}

// withDescendants adds to the chosen runs all that they delegated to.
func withDescendants(chosen, all []traces.Run) []traces.Run {
	runs, listed, children := slices.Clone(chosen), map[string]bool{}, map[string][]traces.Run{}
	for _, run := range chosen {
		listed[run.Trace] = true
	}
	for _, run := range all {
		if !listed[run.Trace] && run.Parent != "" {
			children[run.Parent] = append(children[run.Parent], run)
		}
	}
	for i := 0; i < len(runs); i++ {
		runs = append(runs, children[runs[i].ID]...)
		delete(children, runs[i].ID)
	}
	return runs
}
