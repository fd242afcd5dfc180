package mask

import "io"

// Writer masks a stream, however its chunks split a secret. Output must pass through one
// before it is cut, since half of a secret can no longer be recognised.
type Writer struct {
	*matcher
	to    io.Writer
	watch *watch
	state int32
	// held is the end of the stream, where a secret may be starting. found counts from its start.
	held  []byte
	found []span
	out   []byte
}

// span is a stretch to mask. One whose label is already written has none, and a negative start.
type span struct {
	start, end int
	label      string
}

// Writer returns a Writer to w, for the secrets known now. Call Flush after the last write.
func (s *Set) Writer(w io.Writer) *Writer {
	return &Writer{matcher: s.current.Load(), to: w, watch: s.watch}
}

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.labels) == 0 {
		return w.to.Write(p)
	}
	for i, b := range p {
		w.state = w.step(w.state, b)
		if n := &w.nodes[w.state]; n.length > 0 {
			w.watch.note(w.values[n.value])
			end := len(w.held) + i + 1
			w.mark(span{end - int(n.length), end, w.labels[n.label]})
		}
	}
	w.held = append(w.held, p...)
	return len(p), w.release(len(w.held) - int(w.nodes[w.state].depth))
}

// Flush passes on what was held back. If the stream was cut short, the start of a
// secret at its end is masked too. It suits a destination that cannot fail.
func (w *Writer) Flush(cut bool) {
	if n := w.nodes[w.state]; cut && n.depth >= minPiece {
		w.mark(span{len(w.held) - int(n.depth), len(w.held), w.labels[n.label]})
	}
	_ = w.release(len(w.held))
	w.state = 0
}

// mark adds a span, joined with those that it overlaps.
func (w *Writer) mark(s span) {
	for last := len(w.found) - 1; last >= 0 && w.found[last].end > s.start; last-- {
		if earlier := w.found[last]; earlier.start < s.start {
			s.start, s.label = earlier.start, earlier.label
		}
		w.found = w.found[:last]
	}
	w.found = append(w.found, s)
}

// release writes the first n held bytes, in which no further secret can start.
func (w *Writer) release(n int) error {
	out, at, open := w.out[:0], 0, w.found[:0]
	for _, s := range w.found {
		if s.start < n {
			out = append(append(out, w.held[at:max(at, s.start)]...), s.label...)
			at, s.label = min(s.end, n), ""
		}
		if s.end > n {
			open = append(open, span{s.start - n, s.end - n, s.label})
		}
	}
	w.out, w.found = append(out, w.held[at:n]...), open
	w.held = append(w.held[:0], w.held[n:]...)
	_, err := w.to.Write(w.out)
	return err
}
