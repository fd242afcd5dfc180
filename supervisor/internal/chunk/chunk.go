// Package chunk cuts documents into passages and text into searchable words.
//
// It finds declarations by layout, not by parsing, so it works on any language
// and on broken code, and it may misplace a cut. No line with a word in it is
// dropped, except HTML's markup. Time and memory are linear in the file.
package chunk

import (
	"path"
	"slices"
	"strings"
)

// Version changes whenever the same file would give other chunks or words, so that an index knows to read it again.
const Version = 1

const (
	// maxBytes is about the 256 tokens that small embedding models were trained on.
	maxBytes      = 1200
	maxTitleBytes = 200
)

// A Chunk is one passage of a document.
type Chunk struct {
	// Start and End are its first and last lines in the source, from 1.
	Start, End int
	// Title is the headings above it, or the name that it declares. It may be empty.
	Title string
	Text  string
}

// A line keeps its number, which for HTML is not its position.
type line struct {
	number int
	text   string
}

// A section is a declaration, or what stands under a heading.
type section struct {
	title string
	lines []line
}

// Split cuts a file by the format that its name and content show. Give a fetched page's Markdown a name that ends in .md.
// Its only error is a *FormatError.
func Split(name string, data []byte) ([]Chunk, error) {
	ext := strings.ToLower(path.Ext(name))
	text, err := decode(ext, data)
	if err != nil {
		return nil, err
	}
	var sections []section
	switch {
	case isHTML(ext):
		sections = htmlSections(text)
	case isProse(ext):
		sections = proseSections(numbered(text))
	default:
		sections = codeSections(numbered(text))
	}
	var chunks []Chunk
	for _, s := range sections {
		chunks = s.appendChunks(chunks)
	}
	return chunks, nil
}

func isHTML(ext string) bool { return ext == ".html" || ext == ".htm" || ext == ".xhtml" }

func isProse(ext string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ""}, ext)
}

func numbered(text string) []line {
	lines := make([]line, 0, strings.Count(text, "\n")+1)
	for text := range strings.SplitSeq(text, "\n") {
		lines = append(lines, line{len(lines) + 1, text})
	}
	return lines
}

func (l line) blank() bool { return strings.TrimSpace(l.text) == "" }
