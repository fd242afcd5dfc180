// Package text is the one place where a file's bytes become text. A byte order
// mark selects UTF-8 or UTF-16, and is dropped. Nothing is guessed: without a mark
// the bytes stay as they are, valid UTF-8 or not. Line ends are left alone.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns the text of a whole file. Broken UTF-16 becomes U+FFFD.
func Decode[Bytes []byte | string](data Bytes) string {
	decoded, _, _ := transform.String(decoder(), string(data)) // these decoders replace, and never fail
	return decoded
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }
