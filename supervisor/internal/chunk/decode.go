package chunk

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/cordon/cordon/policy/text"
)

// A FormatError names a format that Split cannot read.
type FormatError struct{ Format string }

func (e *FormatError) Error() string { return "cannot read this format: " + e.Format }

// officeFormat names the formats whose content says only "zip" or "binary".
func officeFormat(ext string) string {
	switch ext {
	case ".doc", ".docx":
		return "Word document"
	case ".xls", ".xlsx":
		return "Excel workbook"
	case ".ppt", ".pptx":
		return "PowerPoint presentation"
	case ".odt", ".ods", ".odp":
		return "OpenDocument file"
	case ".epub":
		return "EPUB book"
	}
	return ""
}

// decode returns valid UTF-8 with no byte order mark, and with lines that end in \n alone.
func decode(ext string, data []byte) (string, error) {
	switch {
	case bytes.HasPrefix(data, []byte("%PDF-")):
		return "", &FormatError{"PDF"}
	case bytes.HasPrefix(data, []byte(`{\rtf`)):
		return "", &FormatError{"RTF"}
	}
	decoded := text.Decode(data)
	if isBinary(decoded) {
		sniffed := http.DetectContentType(data)
		if sniffed == "application/octet-stream" || strings.HasPrefix(sniffed, "text/") {
			sniffed = "binary data"
		}
		return "", &FormatError{cmp.Or(officeFormat(ext), sniffed)}
	}
	decoded = strings.ToValidUTF8(decoded, "\uFFFD")
	if !strings.Contains(decoded, "\n") {
		return strings.ReplaceAll(decoded, "\r", "\n"), nil
	}
	return strings.ReplaceAll(decoded, "\r\n", "\n"), nil
}

// isBinary allows a few control characters, as a log with a bell or a backspace has.
func isBinary(data string) bool {
	controls := 0
	for _, b := range []byte(data) {
		if b == 0 {
			return true
		}
		if b < '\t' || b > '\r' && b < ' ' && b != '\x1b' {
			controls++
		}
	}
	return controls > 1+len(data)/20
}
