package web

import (
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

const (
	// maxIndents is how deep quotations, lists and tables nest. Each level is paid for on every line in it.
	maxIndents = 12
	// maxSparseness is how many cells of Markdown a table may get for each of its own.
	maxSparseness = 16
)

// tame removes embedded images, and the shapes with which a few bytes of HTML make vast Markdown.
// It returns the sum of the elements' depths, which is what finding the article costs.
func tame(node *html.Node, depth, indents int) (weight int) {
	switch dom.TagName(node) {
	case "blockquote", "ul", "ol", "li", "table":
		if indents++; indents > maxIndents || node.Data == "table" && sparse(node) {
			node.Data, node.DataAtom = "div", 0
		}
	case "td", "th":
		for _, span := range []string{"colspan", "rowspan"} {
			if len(dom.GetAttribute(node, span)) > 1 {
				dom.RemoveAttribute(node, span)
			}
		}
		node.AppendChild(dom.CreateTextNode(" ")) // Keeps cells apart where the table is given as text.
	case "img":
		if strings.HasPrefix(dom.GetAttribute(node, "src"), "data:") {
			dom.RemoveAttribute(node, "src")
		}
	case "":
		if node.Type != html.DocumentNode {
			return 0
		}
	}
	for child := range node.ChildNodes() {
		weight += tame(child, depth+1, indents)
	}
	return weight + depth
}

// sparse reports whether filling every row out to the widest would dwarf the table.
func sparse(table *html.Node) bool {
	rows := dom.GetElementsByTagName(table, "tr")
	var cells, widest int
	for _, row := range rows {
		width := len(dom.Children(row))
		cells, widest = cells+width, max(widest, width)
	}
	return len(rows)*widest > maxSparseness*cells
}
