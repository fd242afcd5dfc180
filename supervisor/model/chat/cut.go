package chat

import (
	"fmt"
	"unicode"

	"github.com/cordon/cordon/supervisor/model"
)

// shortPrompt is a size, in words, that fits the smallest context that servers use by default.
const shortPrompt = 1500

// warnIfCut notices a server that dropped part of the prompt and said nothing, as Ollama does.
// A word takes at least one token, so a count well below the words means that some were not read.
// A small cut goes unseen, and so does any cut by a server that reports no usage.
func (c *client) warnIfCut(req model.Request, read int64) string {
	if hosted := c.Provider != "ollama" && c.Base.String() == c.URL; hosted || read == 0 {
		return ""
	}
	sent := promptWords(req)
	if sent < shortPrompt || read >= sent*9/10 {
		return ""
	}
	return fmt.Sprintf("%s:%s read only %d tokens of a prompt of at least %d, so the server probably cut it to its context size; "+
		"raise that size, as with OLLAMA_CONTEXT_LENGTH=32768 ollama serve, or llama-server --ctx-size 32768", c.Provider, c.Model, read, sent)
}

func promptWords(req model.Request) int64 {
	n := words(req.System)
	for _, t := range req.Tools {
		n += words(t.Description)
	}
	for _, m := range req.Messages {
		n += words(m.Text)
		for _, c := range m.Calls {
			n += words(c.Arguments)
		}
		for _, r := range m.Results {
			n += words(r.Text)
		}
	}
	return n
}

// words counts runs of letters and digits. A long run counts as several, since no token is that long.
func words(s string) (n int64) {
	const longestWord = 12 // bytes
	start := -1
	for i, r := range s {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
			start = -1
		case start < 0 || i-start >= longestWord && r <= unicode.MaxASCII || i-start >= 2*longestWord:
			start = i
			n++
		}
	}
	return n
}
