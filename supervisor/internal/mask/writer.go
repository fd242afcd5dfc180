package mask

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/cordon/cordon/policy/credential"
)

// Writer masks a stream, however its chunks split a secret. Output must pass through one
// before it is cut, since half of a secret can no longer be recognised.
//
// The start of a token's prefix is not held back, since it is public and many words end like it.
// So a chunk's end may leave "gh" before the label of a token that starts with "ghp_".
type Writer struct {
	*matcher
	to    io.Writer
	watch *watch
	state int32

	// text is the end of the stream. All places count from its start.
	text []byte
	// sent is where the text that is held back starts. What lies before is kept to judge what follows.
	sent int
	// covered is where the last label's secret ends.
	covered int
	// searched is how far tokens have been looked for.
	searched int
	// tries counts the prefixes in the unbroken text that ends at runEnd.
	tries, runEnd int

	found []span
	// unsure holds values that are secrets only if the right text follows them.
	unsure []sighting
	out    []byte
}

// span is a stretch to mask.
type span struct {
	start, end int
	label      string
}

type sighting struct {
	*secret
	end int
}

// ending says what follows the text that a Writer has.
type ending int

const (
	more ending = iota
	nothing
	lost // the stream was cut short
)

// Writer returns a Writer to w, for the secrets known now. Call Flush after the last write.
func (s *Set) Writer(w io.Writer) *Writer {
	return &Writer{matcher: s.current.Load(), to: w, watch: s.watch}
}

func (w *Writer) Write(p []byte) (int, error) {
	from := len(w.text)
	w.text = append(w.text, p...)
	w.findValues(from)
	return len(p), w.release(min(w.settle(more), w.findTokens(more), len(w.text)-int(w.nodes[w.state].depth)))
}

// Flush passes on what was held back. If the stream was cut short, the start of a
// secret at its end is masked too. It suits a destination that cannot fail.
func (w *Writer) Flush(cut bool) {
	end := nothing
	if cut {
		end = lost
	}
	if n := w.nodes[w.state]; cut && n.depth >= minPiece && n.begins != 0 {
		w.found = append(w.found, span{len(w.text) - int(n.depth), len(w.text), w.secrets[n.begins].label})
	}
	w.settle(end)
	w.findTokens(end)
	_ = w.release(len(w.text))
	*w = Writer{matcher: w.matcher, to: w.to, watch: w.watch}
}

// findValues looks for known values that end after from.
func (w *Writer) findValues(from int) {
	if len(w.nodes) == 1 {
		return
	}
	for i, b := range w.text[from:] {
		w.state = w.step(w.state, b)
		for at := w.nodes[w.state].ends; at != 0; at = w.secrets[at].shorter {
			seen := sighting{&w.secrets[at], from + i + 1}
			if seen.scope == anywhere {
				w.mark(seen)
				break
			}
			if before := w.before(seen); startsWord(before) && (seen.scope == asWord || credential.MayFollow(string(before))) {
				w.unsure = append(w.unsure, seen)
			}
		}
	}
}

func (w *Writer) before(s sighting) []byte {
	start := s.end - len(s.value)
	return w.text[max(0, start-credential.ReachBefore):start]
}

func (w *Writer) mark(s sighting) {
	if s.value != s.label {
		w.watch.note(s.value, "")
	}
	w.found = append(w.found, span{s.end - len(s.value), s.end, s.label})
}

// settle decides on the unsure values that enough text follows. It returns where the first of the others starts.
func (w *Writer) settle(end ending) (hold int) {
	hold = len(w.text)
	w.unsure = slices.DeleteFunc(w.unsure, func(s sighting) bool {
		after := w.text[s.end:min(len(w.text), s.end+credential.ReachAfter)]
		if end == more && len(after) < credential.ReachAfter && !bytes.ContainsAny(after, "\r\n") {
			hold = min(hold, s.end-len(s.value))
			return false
		}
		if (len(after) == 0 || !isAlnum(after[0])) && (s.scope == asWord || credential.UsedAsCredential(string(w.before(s)), s.value, string(after))) {
			w.mark(s)
		}
		return true
	})
	return hold
}

// findTokens looks for well-known formats. It returns where one starts that may go on in text still to come.
func (w *Writer) findTokens(end ending) (hold int) {
	index := prefixes()
	for ; ; w.searched++ {
		if w.searched = index.next(w.text, w.searched); w.searched+2 >= len(w.text) {
			return len(w.text)
		}
		// Each try reads to the end of the run. No real text needs so many, and the rest of this one may hide a token.
		if w.tries > maxTries && w.searched < w.runEnd {
			w.found = append(w.found, span{w.searched, w.runEnd, fileLabel})
			w.searched = w.runEnd - 1
			continue
		}
		rest, partial := w.text[w.searched:], false
		for _, f := range index.finders[[3]byte(rest)] {
			n := min(len(rest), len(f.prefix))
			switch {
			case string(rest[:n]) != f.prefix[:n], f.alone && !startsWord(w.text[:w.searched]):
			case n < len(f.prefix):
				partial = true
			case !w.takeToken(f, rest, end):
				return w.searched
			}
		}
		if partial && end == more {
			return len(w.text)
		}
	}
}

// takeToken marks the token, if any, that starts where the search stands. It reports false if that needs more text.
func (w *Writer) takeToken(f finder, rest []byte, end ending) (decided bool) {
	var spans []span
	var open bool
	if f.format == &privateKey {
		if spans, open = keyLines(rest); open && end == more {
			return false
		}
	} else {
		var length int
		if length, open = f.extent(rest); open && end == more {
			return false
		}
		if w.tries++; w.searched >= w.runEnd {
			w.tries, w.runEnd = 1, w.searched+length
		}
		if start, stop := f.match(rest[:length]); stop > start {
			spans = []span{{start, stop, fileLabel}}
		} else if body := rest[len(f.prefix):length]; open && end == lost && len(body) >= minPiece && !isExample(body) {
			w.found = append(w.found, span{w.searched, len(w.text), fileLabel})
		}
	}
	for _, s := range spans {
		w.watch.note(string(rest[s.start:s.end]), f.name)
		w.found = append(w.found, span{w.searched + s.start, w.searched + s.end, s.label})
	}
	return true
}

// release writes the text up to n, in which no further secret can start.
func (w *Writer) release(n int) error {
	slices.SortFunc(w.found, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	out, done := w.out[:0], 0
	for ; done < len(w.found) && w.found[done].start < n; done++ {
		s := w.found[done]
		if s.start >= w.covered {
			out = append(append(out, w.text[w.sent:max(w.sent, s.start)]...), s.label...)
		}
		w.sent, w.covered = max(w.sent, s.end), max(w.covered, s.end)
	}
	w.out, w.found = append(out, w.text[w.sent:max(w.sent, n)]...), slices.Delete(w.found, 0, done)
	w.sent = max(w.sent, n)
	w.forget(min(n, w.searched) - credential.ReachBefore)
	_, err := w.to.Write(w.out)
	return err
}

// forget drops the first n bytes of the text.
func (w *Writer) forget(n int) {
	if n <= 0 {
		return
	}
	w.text = append(w.text[:0], w.text[n:]...)
	w.sent, w.covered, w.searched, w.runEnd = w.sent-n, w.covered-n, w.searched-n, w.runEnd-n
	for i := range w.found {
		w.found[i].start -= n
		w.found[i].end -= n
	}
	for i := range w.unsure {
		w.unsure[i].end -= n
	}
}
