package mask

import (
	"io"
	"strings"
)

// Writer masks a stream, however its chunks split a secret. Output must pass through one
// before it is cut, since half of a secret can no longer be recognised.
type Writer struct {
	set  *Set
	to   io.Writer
	held string
}

// Writer returns a Writer that writes to w. Call Flush after the last write.
func (s *Set) Writer(w io.Writer) *Writer { return &Writer{set: s, to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	text := w.held + string(p)
	ready := w.set.settled(text)
	w.held = text[ready:]
	_, err := io.WriteString(w.to, w.set.Text(text[:ready]))
	return len(p), err
}

// Flush passes on what was held back. It suits a destination that cannot fail.
func (w *Writer) Flush() {
	_, _ = io.WriteString(w.to, w.set.Text(w.held))
	w.held = ""
}

// settled returns how much of text can be masked now, whatever follows: it stops short of
// the last bytes, where a secret may be starting, and never inside a whole one.
func (s *Set) settled(text string) int {
	if len(s.secrets) == 0 {
		return len(text)
	}
	end := max(0, len(text)-len(s.secrets[0].value)+1)
	reach := end
	for _, secret := range s.secrets {
		from := max(0, end-len(secret.value)+1)
		if at := strings.Index(text[from:], secret.value); at >= 0 && from+at < end {
			reach = max(reach, from+at+len(secret.value))
		}
	}
	return reach
}
