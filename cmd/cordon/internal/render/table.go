package render

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	east "github.com/yuin/goldmark/extension/ast"
)

const (
	columnGap = "  "
	minColumn = 6
)

// table wraps cells to fit. Where even that fails, it gives each cell a line of its own.
func (d document) table(n *east.Table, width int) (lines []string) {
	var rows [][]string
	widths := make([]int, len(n.Alignments))
	for row, style := n.FirstChild(), d.Bold; row != nil; row, style = row.NextSibling(), (lipgloss.Style{}) {
		cells := make([]string, len(widths))
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(cells); i, cell = i+1, cell.NextSibling() {
			cells[i] = d.inline(cell, style)
			widths[i] = max(widths[i], min(width, lipgloss.Width(cells[i])), minWidth)
		}
		rows = append(rows, cells)
	}
	if !squeeze(widths, width) {
		return stacked(rows, width)
	}
	var rules []string
	for _, w := range widths {
		rules = append(rules, strings.Repeat("─", w))
	}
	lines = append(tableRow(rows[0], widths, n.Alignments), d.Border.Render(strings.Join(rules, columnGap)))
	for _, cells := range rows[1:] {
		lines = append(lines, tableRow(cells, widths, n.Alignments)...)
	}
	return lines
}

// squeeze narrows the widest columns until all fit, and reports whether they do.
func squeeze(widths []int, width int) bool {
	over := len(columnGap)*(len(widths)-1) - width
	if over > 0 {
		return false
	}
	for _, w := range widths {
		over += w
	}
	for ; over > 0; over-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minColumn {
			return false
		}
		widths[widest]--
	}
	return true
}

func tableRow(cells []string, widths []int, aligns []east.Alignment) []string {
	var columns []string
	for i, cell := range cells {
		lines := flow(cell, widths[i])
		for j, line := range lines {
			if aligns[i] == east.AlignRight {
				line = lipgloss.PlaceHorizontal(widths[i], lipgloss.Right, line)
			}
			lines[j] = Fit(line, widths[i])
		}
		columns = append(columns, columnGap, strings.Join(lines, "\n"))
	}
	return strings.Split(lipgloss.JoinHorizontal(lipgloss.Top, columns[1:]...), "\n")
}

func stacked(rows [][]string, width int) (lines []string) {
	if len(rows) == 1 {
		return flow(strings.Join(rows[0], "\n"), width)
	}
	for _, cells := range rows[1:] {
		var record []string
		for i, cell := range cells {
			record = append(record, flow(rows[0][i]+": "+cell, width)...)
		}
		lines = joinBlocks(lines, record)
	}
	return lines
}
