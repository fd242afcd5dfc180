package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/policy/text"
)

// A textFile is a file's text, with the encoding that a change keeps.
type textFile struct {
	body     string
	encoding text.Encoding
}

var errBinary = errors.New("the file is binary, or UTF-16 with no byte order mark, so nothing was written: use the shell")

// decode refuses a file whose bytes would not all survive being written back.
func decode(content string) (textFile, error) {
	f := textFile{text.Decode(content), text.EncodingOf(content)}
	switch {
	case isBinary([]byte(clip(f.body, sniffBytes))):
		return textFile{}, errBinary
	case f.encoding.Encode(f.body) != content:
		return textFile{}, errors.New("the file starts as UTF-16 but is not valid UTF-16, so nothing was written: repair it in the shell first")
	}
	return f, nil
}

// accepts refuses text that would put UTF-8 into a file with some other, unknown encoding.
// A character of old is in the file as UTF-8 already.
func (f textFile) accepts(added, old string) error {
	if f.encoding != text.Unmarked || utf8.ValidString(f.body) {
		return nil
	}
	known := map[rune]bool{}
	for _, r := range old {
		known[r] = true
	}
	for _, r := range added {
		if r >= utf8.RuneSelf && !known[r] {
			return fmt.Errorf("the file is not UTF-8 (it may be Latin-1 or another legacy encoding), and %q would be stored as UTF-8, "+
				"which would mix encodings, so nothing was written: add only ASCII with edit_file, or convert the text with iconv in the shell", r)
		}
	}
	return nil
}

// withoutMark drops a byte order mark that a model spelt out for a file that keeps its own.
func (f textFile) withoutMark(s string) string {
	if f.encoding == text.Unmarked {
		return s
	}
	return text.Decode(s)
}

// endsLinesWithCR reports a file from the classic Mac OS, or from a spreadsheet that still saves like one.
func (f textFile) endsLinesWithCR() bool {
	return !strings.Contains(f.body, "\n") && strings.Contains(f.body, "\r")
}

var toCR = strings.NewReplacer("\r\n", "\r", "\n", "\r")

// replacedBy gives content the file's line ends. Where those are mixed, each line that stays keeps its own.
func (f textFile) replacedBy(content string) string {
	content = f.withoutMark(content)
	switch crlf := strings.Count(f.body, "\r\n"); {
	case f.endsLinesWithCR():
		return toCR.Replace(content)
	case crlf == strings.Count(f.body, "\n") && crlf > 0:
		return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\n", "\r\n")
	case crlf == 0, strings.Contains(content, "\r\n"): // endings that are spelt out are meant
		return content
	}
	v := newView(f.body)
	return v.replace([]int{0}, v.text, content)
}

// kept tells a model how the file differs from what it sent, which read_file does not show.
func (f textFile) kept() string {
	var kept []string
	switch f.encoding {
	case text.UTF8:
		kept = append(kept, "byte order mark")
	case text.UTF16LE, text.UTF16BE:
		kept = append(kept, "UTF-16 encoding")
	case text.Unmarked:
	}
	if strings.Contains(f.body, "\r\n") {
		kept = append(kept, "CRLF line ends")
	} else if f.endsLinesWithCR() {
		kept = append(kept, "CR line ends")
	}
	if kept == nil {
		return ""
	}
	return "; it keeps its " + strings.Join(kept, " and ") + ", which only the shell can convert"
}

// hasOnlyCR reports whether a file that starts with head ends its lines with CR alone.
func hasOnlyCR(head []byte) bool {
	if len(head) >= readBuffer {
		head = bytes.TrimSuffix(head[:readBuffer], []byte{'\r'}) // its LF may come next
	}
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}

// crReader reads such a file with an LF for each CR.
type crReader struct{ io.Reader }

func (r crReader) Read(buf []byte) (int, error) {
	n, err := r.Reader.Read(buf)
	for i, b := range buf[:n] {
		if b == '\r' {
			buf[i] = '\n'
		}
	}
	return n, err
}
