package mask

import (
	"strings"

	"github.com/cordon/cordon/policy/credential"
)

// minPiece is the shortest part of a secret that is masked in text that was cut.
const minPiece = 6

func piecesOf(secrets []secret) map[string]string {
	pieces := map[string]string{}
	for _, s := range secrets {
		for end := minPiece; end <= len(s.value) && s.scope != asCredential && s.value != s.label; end++ {
			pieces[s.value[end-minPiece:end]] = s.label
		}
	}
	return pieces
}

// Cut masks text that lost its end, and perhaps its start, before it could be masked. It takes
// parts of secrets too, and may take innocent words with them.
func (s *Set) Cut(text string, startLost bool) string {
	text = s.mask(text, true)
	// A token that has lost its prefix can be known only by its look.
	if rest := strings.TrimLeftFunc(text, inToken); startLost && credential.Random(text[:len(text)-len(rest)]) {
		text = fileLabel + rest
	}
	return s.pieces(text)
}

func inToken(r rune) bool { return r < 128 && (isBase64(byte(r)) || strings.ContainsRune("_-.", r)) }

func (s *Set) pieces(text string) string {
	pieces := s.current.Load().pieces()
	var masked strings.Builder
	covered := 0
	for i := 0; i < len(text); i++ {
		if label := labelAt(text[i:]); label != "" {
			masked.WriteString(label)
			i += len(label) - 1
			continue
		}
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
