package chunk

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A page collects the text of HTML. It reads tokens, since a parsed tree has no line numbers.
type page struct {
	sections []section
	headings outline
	current  section
	// text is the unfinished line, which is on line number of the source.
	text   strings.Builder
	number int
	// level is that of the open heading, whose lines start at heading.
	level, heading int
	hidden         atom.Atom
	pre            bool
}

func htmlSections(source string) []section {
	var p page
	tokens := html.NewTokenizer(strings.NewReader(source))
	for number := 1; ; {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		switch kind {
		case html.ErrorToken:
			p.endLine()
			return append(p.sections, p.current)
		case html.TextToken:
			p.write(number, raw)
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			p.tag(atom.Lookup(name), kind)
		}
		number += strings.Count(raw, "\n")
	}
}

func (p *page) write(number int, raw string) {
	if p.hidden != 0 {
		return
	}
	for text := range strings.SplitSeq(raw, "\n") {
		if number != p.number {
			p.endLine()
			p.number = number
		}
		p.text.WriteString(html.UnescapeString(text))
		number++
	}
}

func (p *page) endLine() {
	text := p.text.String()
	p.text.Reset()
	if !p.pre {
		text = strings.Join(strings.Fields(text), " ")
	}
	if text != "" {
		p.current.lines = append(p.current.lines, line{p.number, text})
	}
}

func (p *page) tag(name atom.Atom, kind html.TokenType) {
	opens := kind == html.StartTagToken
	if p.hidden != 0 {
		if name == p.hidden && kind == html.EndTagToken {
			p.hidden = 0
		}
		return
	}
	switch name {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Nav:
		if opens {
			p.hidden = name
		}
	case atom.Title:
		p.mark(1, opens)
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.mark(int(name.String()[1]-'0'), opens)
	case atom.Td, atom.Th, atom.Button, atom.Option, atom.Label, atom.Img:
		p.text.WriteByte(' ')
	case atom.Br, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Div, atom.Summary, atom.Caption, atom.Figcaption:
		p.endLine()
	case atom.P, atom.Pre, atom.Blockquote, atom.Table, atom.Ul, atom.Ol, atom.Hr,
		atom.Section, atom.Article, atom.Header, atom.Footer, atom.Aside, atom.Main:
		p.endLine()
		p.pre = name == atom.Pre && opens
		if n := len(p.current.lines); n > 0 && p.current.lines[n-1].text != "" {
			p.current.lines = append(p.current.lines, line{number: p.number})
		}
	}
}

// mark opens or closes a heading. A heading with nothing under it stays with the next.
func (p *page) mark(level int, opens bool) {
	p.endLine()
	if opens {
		if size(p.current.lines[p.heading:]) > 1 {
			p.sections = append(p.sections, p.current)
			p.current.lines = nil
		}
		p.level, p.heading = level, len(p.current.lines)
		return
	}
	if p.level == 0 {
		return
	}
	var words []string
	for _, l := range p.current.lines[p.heading:] {
		words = append(words, l.text)
	}
	p.current.title = p.headings.enter(p.level, strings.Join(words, " "))
	p.level, p.heading = 0, len(p.current.lines)
}
