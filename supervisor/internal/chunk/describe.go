package chunk

import (
	"path"
	"strings"
)

// Passage is what an embedding model should read for the chunk: its text, after where it is from.
func (c Chunk) Passage(source string) string {
	place := path.Base(path.Dir(source)) + " " + strings.TrimSuffix(path.Base(source), path.Ext(source))
	var words []string
	for _, identifier := range identifiers(place + " " + c.Title) {
		words = append(words, parts(identifier)...)
	}
	words = append(words, "\n")
	for word := range strings.FieldsSeq(c.Text) {
		// Comment marks and braces spend a small model's few tokens on nothing.
		if hasWord(word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// Subject is what a search by words should weigh most: the source, the title and the first sentence of an opening comment.
func (c Chunk) Subject(source string) string {
	return source + " " + c.Title + " " + c.summary()
}

// Explained reports whether the chunk is prose, or code with an opening comment or a docstring.
func (c Chunk) Explained(source string) bool {
	ext := strings.ToLower(path.Ext(source))
	return strings.Contains(source, "://") || isProse(ext) || isHTML(ext) ||
		c.summary() != "" || strings.Contains(c.Text, `"""`) || strings.Contains(c.Text, "'''")
}

func (c Chunk) summary() string {
	var comment string
	for text := range strings.Lines(c.Text) {
		if text = strings.TrimSpace(text); strings.IndexAny(text, "/#*") != 0 {
			break
		}
		comment += text + " "
	}
	sentence, _, _ := strings.Cut(comment, ". ")
	return prefix(sentence, maxTitleBytes)
}
