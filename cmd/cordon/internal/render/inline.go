package render

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

var unbroken = strings.NewReplacer("\r\n", " ", "\n", " ")

// flow wraps styled text, and closes and reopens a style that crosses the margin.
func flow(styled string, width int) []string {
	lines := strings.Split(breakWords(styled, width), "\n")
	open := ""
	for i, line := range lines {
		line = open + line
		open = ""
		// Spans do not nest, so the last sequence alone says which style is on.
		if at := strings.LastIndexByte(line, ansi.ESC); at >= 0 && !strings.HasPrefix(line[at:], ansi.ResetStyle) {
			open = line[at : at+strings.IndexByte(line[at:], 'm')+1]
			line += ansi.ResetStyle
		}
		lines[i] = line
	}
	return lines
}

func (d document) inline(parent ast.Node, style lipgloss.Style) string {
	var b strings.Builder
	d.spans(&b, parent, style)
	return b.String()
}

func (d document) spans(b *strings.Builder, parent ast.Node, style lipgloss.Style) {
	put := func(style lipgloss.Style, text []byte) {
		b.WriteString(style.Render(clean(unbroken.Replace(string(text)))))
	}
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			text := n.Value(d.source)
			if !n.IsRaw() {
				// An entity can spell an escape, so put cleans what comes of it.
				text = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(text)))
			}
			put(style, text)
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte('\n')
			}
		case *ast.CodeSpan:
			d.spans(b, n, d.Code.Inherit(style))
		case *ast.Emphasis:
			if n.Level == 1 {
				d.spans(b, n, style.Italic(true))
			} else {
				d.spans(b, n, style.Bold(true))
			}
		case *east.Strikethrough:
			d.spans(b, n, style.Strikethrough(true))
		case *ast.Link:
			d.spans(b, n, d.Accent.Inherit(style))
			put(d.Dim, []byte(" ("+string(n.Destination)+")"))
		case *ast.Image:
			d.spans(b, n, style)
			put(d.Dim, []byte(" ("+string(n.Destination)+")"))
		case *ast.AutoLink:
			put(d.Accent, n.Label(d.source))
		case *ast.RawHTML:
			put(style, n.Segments.Value(d.source))
		default:
			d.spans(b, n, style)
		}
	}
}
