// Package view renders runs and their events for people. Every piece of text
// that comes from a trace goes through package plain.
package view

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/tally"
	"github.com/cordon/cordon/supervisor"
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

// Sessions prints a table of sessions.
func Sessions(w io.Writer, sessions []supervisor.SessionInfo) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SESSION\tAGENT\tSTATUS\tUPDATED\tRUNS\tTOKENS\tCOST\tTASK")
	for _, s := range sessions {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\t%s\t%s\n",
			cell(s.ID), cell(s.Agent), cell(string(s.Status)), s.Updated.Local().Format(time.DateTime),
			s.Runs, s.InputTokens+s.OutputTokens, cost(s.CostUSD), plain.Brief(s.Task, taskWidth))
	}
	return table.Flush()
}

func compaction(b traces.Compaction) string {
	return fmt.Sprintf("compacted the history from %d to %d bytes (%s)", b.BytesBefore, b.BytesAfter, b.Cause)
}

// Costs prints a table of sums, and their total.
func Costs(w io.Writer, costs *tally.Costs) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(costs.By)+"\tRUNS\tREPLIES\tTOKENS IN\tCACHED\tTOKENS OUT\tCOST")
	total := costs.Total
	total.Key = "TOTAL"
	for _, c := range append(costs.Rows(), &total) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\n", cell(c.Key), c.Runs, c.Replies, c.InputTokens, c.CachedTokens, c.OutputTokens, c.Price())
	}
	return table.Flush()
}

// Secrets prints a table of sightings.
func Secrets(w io.Writer, rows []tally.Sighting) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STATE\tFINGERPRINT\tRUN\tAGENT\tFIRST\tSOURCE")
	for _, s := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			cell(s.Words()), cell(s.Fingerprint), cell(s.Run), cell(s.Agent), s.Time.Local().Format(time.DateTime), cell(s.Source))
	}
	return table.Flush()
}
