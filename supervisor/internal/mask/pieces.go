package mask

import "strings"

// minPiece is the shortest part of a secret that is masked in text that was cut.
const minPiece = 6

func piecesOf(labels map[string]string) map[string]string {
	pieces := map[string]string{}
	for value, label := range labels {
		for end := minPiece; end <= len(value); end++ {
			pieces[value[end-minPiece:end]] = label
		}
	}
	return pieces
}

// Pieces masks parts of secrets too. It is for text that was cut before it could be masked,
// and may take innocent words with them.
func (s *Set) Pieces(text string) string {
	pieces := s.current.Load().pieces()
	var masked strings.Builder
	covered := 0
	for i := range len(text) {
		label, found := pieces[text[i:min(i+minPiece, len(text))]]
		if found && i >= covered {
			masked.WriteString(label)
		}
		if found {
			covered = i + minPiece
		} else if i >= covered {
			masked.WriteByte(text[i])
		}
	}
	return strings.ToValidUTF8(masked.String(), "\uFFFD")
}
