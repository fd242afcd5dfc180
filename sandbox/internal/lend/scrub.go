package lend

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// anchorLength is the longest text that bytes.Index finds at full speed on every processor.
	anchorLength = 31
	readSize     = 64 << 10
)

// scrubber overwrites values with asterisks, which keeps every length in a reply true.
//
// It acts on whole values only. Were a part enough, a command could have the host echo guesses, and learn
// the value a byte at a time from which were overwritten, or from which were held back.
type scrubber struct {
	forms   [][]byte
	longest int
	// inForm has every byte that a form may hold: those of any token, so that it says next to nothing of these.
	inForm [256]bool
}

// newScrubber takes keys' values, and the credentials that were made of them. The latter are
// not taken apart, since the other half of a Basic one is the command's own and no secret.
func newScrubber(keys, made []string) *scrubber {
	var forms []string
	for _, value := range made {
		forms = append(forms, formsOf(value)...)
	}
	for _, value := range keys {
		forms = append(forms, formsOf(value)...)
		// A value such as npm's _auth is itself base64, which the host decodes.
		decoded := decodedText(value)
		_, password, _ := strings.Cut(decoded, ":")
		for _, text := range []string{decoded, password} {
			if len(text) >= minValue {
				forms = append(forms, formsOf(text)...)
			}
		}
	}
	slices.Sort(forms)
	s := &scrubber{}
	for _, form := range slices.Compact(forms) {
		s.forms, s.longest = append(s.forms, []byte(form)), max(s.longest, len(form))
	}
	for _, b := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/=_-.~%" + strings.Join(forms, "")) {
		s.inForm[b] = true
	}
	return s
}

// decodedText returns what a value is the base64 of, if that could be a key too, and otherwise "".
func decodedText(value string) string {
	data, err := base64.StdEncoding.DecodeString(value)
	if err != nil || len(data) < minValue || !utf8.Valid(data) || bytes.ContainsFunc(data, unicode.IsControl) {
		return ""
	}
	return string(data)
}

// formsOf returns the ways in which servers commonly write a value.
func formsOf(value string) []string {
	quoted, _ := json.Marshal(value) // A string always marshals.
	inJSON, inHex := string(quoted[1:len(quoted)-1]), hex.EncodeToString([]byte(value))
	forms := []string{
		value, strings.ToLower(value), strings.ToUpper(value), inHex, strings.ToUpper(inHex),
		inJSON, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value), strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
	}
	// Inside a longer text a value has three forms in base64. Each lacks the characters that it shares with its neighbours.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		for before := range 3 {
			text := encoding.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, text[(8*before+5)/6:8*(before+len(value))/6])
		}
	}
	return forms
}

// overwrite puts asterisks in to wherever from, of the same length, holds a form.
func (s *scrubber) overwrite(to, from []byte) {
	for _, form := range s.forms {
		anchor := form[:min(len(form), anchorLength)]
		for at := 0; ; at++ {
			next := bytes.Index(from[at:], anchor)
			if next < 0 {
				break
			}
			if at += next; bytes.HasPrefix(from[at:], form) {
				copy(to[at:], bytes.Repeat([]byte("*"), len(form)))
			}
		}
	}
}

func (s *scrubber) text(text string) string {
	clean := []byte(text)
	s.overwrite(clean, []byte(text))
	return string(clean)
}

func (s *scrubber) header(h http.Header) {
	for name, values := range h {
		if lower := strings.ToLower(name); s.text(lower) != lower {
			delete(h, name)
		}
		for i, value := range values {
			values[i] = s.text(value)
		}
	}
}

// stream scrubs data that arrives in pieces. It holds back only a last, unfinished word, so a line or an event passes at once.
type stream struct {
	*scrubber
	// raw and clean are the same bytes before and after. The first passed of them have been returned.
	raw, clean []byte
	passed     int
}

// next returns what can be passed on now that data has arrived. It is valid until the next call.
func (s *stream) next(data []byte, last bool) []byte {
	s.raw = append(s.raw[:copy(s.raw, s.raw[s.passed:])], data...)
	s.clean = append(s.clean[:copy(s.clean, s.clean[s.passed:])], data...)
	s.overwrite(s.clean, s.raw)
	s.passed = len(s.raw)
	for !last && s.passed > 0 && len(s.raw)-s.passed < s.longest-1 && s.inForm[s.raw[s.passed-1]] {
		s.passed--
	}
	return s.clean[:s.passed]
}

// pieces reads what a function returns, until that fails.
type pieces struct {
	next  func() ([]byte, error)
	ready []byte
	err   error
}

func (p *pieces) Read(to []byte) (int, error) {
	for len(p.ready) == 0 && p.err == nil {
		p.ready, p.err = p.next()
	}
	n := copy(to, p.ready)
	if p.ready = p.ready[n:]; len(p.ready) > 0 {
		return n, nil
	}
	return n, p.err
}

// reader scrubs a body. Of one that breaks off, the last word is dropped.
func (s *scrubber) reader(body io.Reader) io.Reader {
	scrubbed, buffer := stream{scrubber: s}, make([]byte, readSize)
	return &pieces{next: func() ([]byte, error) {
		n, err := body.Read(buffer)
		return scrubbed.next(buffer[:n], err == io.EOF), err
	}}
}
