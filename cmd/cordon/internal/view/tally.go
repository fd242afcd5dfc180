package view

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/cordon/cordon/cmd/cordon/internal/tally"
)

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
