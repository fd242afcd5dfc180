package text

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// An Encoding is what a file's byte order mark declares. Its value is the mark.
type Encoding string

// The encodings that Decode tells apart.
const (
	Unmarked Encoding = ""
	UTF8     Encoding = "\xef\xbb\xbf"
	UTF16LE  Encoding = "\xff\xfe"
	UTF16BE  Encoding = "\xfe\xff"
)

// EncodingOf needs only a file's first three bytes.
func EncodingOf[Bytes []byte | string](data Bytes) Encoding {
	head := string(data[:min(len(data), len(UTF8))])
	for _, e := range [...]Encoding{UTF8, UTF16LE, UTF16BE} {
		if strings.HasPrefix(head, string(e)) {
			return e
		}
	}
	return Unmarked
}

// Encode returns the file, mark included, that Decode turns into s.
func (e Encoding) Encode(s string) string {
	switch e { // the encoders replace what is not UTF-8, and never fail
	case UTF16LE:
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(s)
	case UTF16BE:
		s, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(s)
	}
	return string(e) + s
}
