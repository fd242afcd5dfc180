package files

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	sniffBytes = 8000 // as far as git looks for a NUL
	noteRoom   = 384
)

// output gathers whole lines up to a limit, and keeps room for notes after them.
type output struct {
	text strings.Builder
	room int
	cut  bool
}

func newOutput(maxBytes int) *output { return &output{room: maxBytes - noteRoom} }

// add appends a line and reports whether it fitted. After one that did not, none does.
func (o *output) add(line string) bool {
	if o.cut = o.cut || o.text.Len()+len(line) >= o.room; o.cut {
		return false
	}
	o.text.WriteString(line)
	o.text.WriteByte('\n')
	return true
}

func (o *output) note(text string) { o.text.WriteString("[" + text + "]\n") }

func (o *output) empty() bool { return o.text.Len() == 0 && !o.cut }

func (o *output) String() string { return o.text.String() }

func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// clip shortens s to at most n bytes, between characters.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for least := max(n-utf8.UTFMax, 0); n > least && !utf8.RuneStart(s[n]); {
		n--
	}
	return s[:n]
}

// quote keeps a file's name from passing for several lines or from driving a terminal.
func quote(name string) string {
	odd := func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }
	if strings.ContainsFunc(name, odd) || strings.HasPrefix(name, `"`) || strings.TrimSpace(name) != name {
		return strconv.Quote(name)
	}
	return name
}

func isBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0
}

// count words a number of things.
func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
