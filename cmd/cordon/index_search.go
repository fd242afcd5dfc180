package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
)

func searchIndex(c *cli.Context) error {
	project, _, err := findProject()
	if err != nil {
		return err
	}
	session, err := indexSession(c, project, nil)
	if err != nil {
		return err
	}
	interrupt := watchSignals(c.Context)
	hits, note, err := session.SearchIndex(interrupt.ctx, strings.Join(c.Args().Slice(), " "), c.Int("limit"))
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	if note != "" {
		warn(note)
	}
	if len(hits) == 0 {
		warn("no passage matches")
	}
	out := bufio.NewWriter(interrupt.guard(os.Stdout))
	for _, h := range hits {
		if !c.Bool("json") {
			fmt.Fprintf(out, "%s:%d-%d  score %.2f\n%s\n", plain.Line(h.Source), h.StartLine, h.EndLine, h.Score, plain.Indent("    ", h.Text))
		} else if jsonLines(out).Encode(h) != nil {
			break // The writer keeps the error.
		}
	}
	err = out.Flush()
	return cmp.Or(interrupt.err(), err)
}

func listIndex(c *cli.Context) error {
	if c.Args().Present() {
		return usage(fmt.Errorf("list takes no argument, and got %q", c.Args().First()), c.Command.UsageText)
	}
	project, _, err := findProject()
	if err != nil {
		return err
	}
	entries, err := project.IndexEntries(c.Context)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if len(entries) == 0 {
		warn("this project's index is empty")
	} else if !c.Bool("json") {
		fmt.Fprintln(out, "PASSAGES  VECTORS  SOURCE")
	}
	for _, e := range entries {
		if !c.Bool("json") {
			fmt.Fprintf(out, "%8d  %7d  %s\n", e.Chunks, e.Vectors, plain.Line(e.Source))
		} else if err := jsonLines(out).Encode(e); err != nil {
			return err
		}
	}
	return out.Flush()
}
