// Package chunk cuts documents into passages and text into searchable words.
package chunk

// Version changes whenever the same file would give other chunks or words, so that an index knows to read it again.
const Version = 1

// A Chunk is one passage of a document.
type Chunk struct {
	// Start and End are its first and last lines in the source, from 1.
	Start, End int
	// Title is the headings above it, or the name that it declares. It may be empty.
	Title string
	Text  string
}

// A FormatError names a format that Split cannot read.
type FormatError struct{ Format string }

func (e *FormatError) Error() string { return "cannot read this format: " + e.Format }

// Split cuts a file by the format that its name and content show. Give a fetched page's Markdown a name that ends in .md.
// Its only error is a *FormatError.
func Split(name string, data []byte) ([]Chunk, error) { return nil, &FormatError{name} }

// Passage is what an embedding model should read for the chunk.
func (c Chunk) Passage(source string) string { return c.Text }

// Words returns text's words in lower case with spaces between, each identifier both whole and in parts.
// It is meant for FTS5 columns with tokenize='porter unicode61': one for source and Title, weighted about 4, and one for Text.
func Words(text string) string { return text }

// Match turns a question into an FTS5 MATCH expression over Words. It is empty if the question has no word.
func Match(question string) string { return "" }
