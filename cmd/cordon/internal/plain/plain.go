// Package plain makes untrusted text safe to print: control characters, escape
// sequences, direction overrides and invisible format characters come out as
// visible escapes. It does nothing about letters that look like other letters.
package plain

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Block escapes text, keeping its newlines and tabs.
func Block(text string) string { return escape(text, "\n\t") }

// Line escapes text onto one line.
func Line(text string) string { return escape(text, "") }

// Indent escapes text and starts each line with prefix, so that no line of it
// can pass for one of Cordon's. The result ends in a newline, or is empty.
func Indent(prefix, text string) string {
	var b strings.Builder
	for line := range strings.Lines(Block(text)) {
		b.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

// Brief returns the start of text, up to limit characters, on one line.
func Brief(text string, limit int) string {
	var kept []rune
	for word := range strings.FieldsSeq(text) {
		if len(kept) > 0 {
			word = " " + word
		}
		for _, r := range word {
			if len(kept) == limit {
				return Line(string(kept)) + "…"
			}
			kept = append(kept, r)
		}
	}
	return Line(string(kept))
}

// Count returns n and a noun, with an s unless n is 1.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func escape(text, keep string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if invalid || hidden(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

func hidden(r rune) bool {
	const nonJoiner, joiner = '\u200c', '\u200d' // part of spelling in Persian, and of emoji
	return r != nonJoiner && r != joiner && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// JSONWriter escapes what JSON itself lets through, and leaves the values equal.
// Each Write must hold whole lines of compact JSON.
type JSONWriter struct{ To io.Writer }

func (w JSONWriter) Write(lines []byte) (int, error) {
	out := make([]byte, 0, len(lines))
	for _, r := range string(lines) {
		if r == '\n' || !hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	if _, err := w.To.Write(out); err != nil {
		return 0, err
	}
	return len(lines), nil
}
