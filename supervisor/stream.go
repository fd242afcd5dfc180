package supervisor

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/model"
)

// Delta is a piece of a reply that is still arriving, with secrets masked. It is in no trace:
// the run's next ModelTurn holds the whole reply, and a ModelWait means that the reply starts again.
type Delta struct {
	Run, Text, Reasoning string
}

// streamer returns the listener for one attempt at a reply, or nil if nobody listens.
func (r *run) streamer(request model.Request) func(model.Delta) {
	if r.OnDelta == nil || request.Agent == compactionAgent && len(request.Tools) == 0 {
		return nil
	}
	text, reasoning := newMaskedStream(r.secrets), newMaskedStream(r.secrets)
	return func(piece model.Delta) {
		if d := (Delta{r.id, text.add(piece.Text), reasoning.add(piece.Reasoning)}); d.Text != "" || d.Reasoning != "" {
			r.events.push(func() { r.OnDelta(d) })
		}
	}
}

// maskedStream holds back what may be the start of a secret, which can span pieces.
type maskedStream struct {
	masker *mask.Writer
	ready  strings.Builder
}

func newMaskedStream(secrets *mask.Set) *maskedStream {
	s := &maskedStream{}
	s.masker = secrets.Writer(&s.ready)
	return s
}

// add returns the whole characters that can be shown now.
func (s *maskedStream) add(piece string) string {
	_, _ = io.WriteString(s.masker, piece) // A Builder cannot fail.
	text := s.ready.String()
	s.ready.Reset()
	for at := len(text) - 1; at >= max(0, len(text)-utf8.UTFMax); at-- {
		if utf8.RuneStart(text[at]) && !utf8.FullRuneInString(text[at:]) {
			s.ready.WriteString(text[at:])
			return text[:at]
		}
	}
	return text
}
