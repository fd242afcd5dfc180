package chunk

import (
	"strings"
	"unicode/utf8"
)

// appendChunks cuts the section into chunks of at most maxBytes, between paragraphs where it can.
func (s section) appendChunks(chunks []Chunk) []Chunk {
	title := strings.Clone(prefix(s.title, maxTitleBytes))
	for rest := wrapped(s.lines); len(rest) > 0; {
		if rest[0].blank() {
			rest = rest[1:]
			continue
		}
		taken := rest[:fitting(rest)]
		rest = rest[len(taken):]
		for taken[len(taken)-1].blank() {
			taken = taken[:len(taken)-1]
		}
		texts := make([]string, len(taken))
		for i, l := range taken {
			texts[i] = l.text
		}
		if text := strings.Join(texts, "\n"); hasWord(text) {
			chunks = append(chunks, Chunk{Start: taken[0].number, End: taken[len(taken)-1].number, Title: title, Text: text})
		}
	}
	return chunks
}

// fitting counts the lines of the next chunk, which is at least one.
func fitting(lines []line) int {
	size, paragraphs := -1, 0
	for i, l := range lines {
		// A line of only a comment mark or a brace ends a paragraph too.
		if size > maxBytes/3 && !hasWord(l.text) {
			paragraphs = i + 1
		}
		if size += len(l.text) + 1; size <= maxBytes {
			continue
		}
		if paragraphs > 0 {
			return min(paragraphs, i)
		}
		return i
	}
	return len(lines)
}

// wrapped breaks lines that are longer than a chunk, between words where it can. The pieces keep the line's number.
func wrapped(lines []line) []line {
	out := make([]line, 0, len(lines))
	for _, l := range lines {
		for len(l.text) > maxBytes {
			piece := prefix(l.text, maxBytes)
			if i := strings.LastIndexAny(piece, " \t,;"); i > maxBytes/2 {
				piece = piece[:i+1]
			}
			out = append(out, line{l.number, piece})
			l.text = l.text[len(piece):]
		}
		out = append(out, l)
	}
	return out
}

// prefix is the whole characters among the first size bytes.
func prefix(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
