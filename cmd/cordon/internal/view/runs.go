// Package view renders runs and their events for people. Every piece of text
// that comes from a trace goes through package plain.
package view

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/traces"
)

const taskWidth = 50

// Runs prints a table of runs.
func Runs(w io.Writer, runs []traces.Run) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tPARENT\tAGENT\tSTATUS\tSTARTED\tTIME\tTOKENS\tCOST\tTASK")
	for _, r := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n",
			cell(r.ID), cell(r.Parent), cell(r.Agent), cell(string(r.Status)), r.Started.Local().Format(time.DateTime),
			elapsed(r.DurationMS), r.InputTokens+r.OutputTokens, costCell(r.CostUSD), plain.Brief(r.Task, taskWidth))
	}
	return table.Flush()
}

func cell(text string) string {
	if text == "" {
		return "-"
	}
	return plain.Line(text)
}

func elapsed(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d >= time.Second {
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
