package view

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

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
