package chunk

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxTerms bounds the work of one search.
const maxTerms = 64

// fillers are the words of a question that say nothing of its subject.
const fillers = " a an and are as at be been by can could did do does for from has have how i if in into is it its may me might must my " +
	"of on or our s shall should so t that the their them there these they this to was we were what when where which who why will with would you your "

// Words returns text's words in lower case with spaces between, each identifier both whole and in parts.
// It is meant for FTS5 columns with tokenize='porter unicode61'.
func Words(text string) string {
	var out strings.Builder
	for _, identifier := range identifiers(text) {
		for _, word := range forms(identifier) {
			out.WriteString(word)
			out.WriteByte(' ')
		}
	}
	return strings.TrimSuffix(out.String(), " ")
}

// Match turns a question into an FTS5 MATCH expression over Words. It is empty if the question has no word.
// Every term is quoted and holds only letters, marks and digits, so nothing in a question is an operator.
func Match(question string) string {
	var terms, filling []string
	for word := range strings.FieldsSeq(Words(question)) {
		list := &terms
		if strings.Contains(fillers, " "+word+" ") {
			list = &filling
		}
		if term := `"` + word + `"`; len(*list) < maxTerms && !slices.Contains(*list, term) {
			*list = append(*list, term)
		}
	}
	if len(terms) == 0 {
		terms = filling
	}
	return strings.Join(terms, " OR ")
}

func identifiers(text string) []string {
	return strings.FieldsFunc(norm.NFKC.String(text), func(r rune) bool { return !inWord(r) && r != '_' && !unicode.IsMark(r) })
}

// forms joins the parts too, so that max_size, maxSize and maxsize find each other.
func forms(identifier string) []string {
	words := parts(identifier)
	if len(words) > 1 && !strings.ContainsFunc(identifier, unspaced) {
		return append(words, strings.Join(words, ""))
	}
	return words
}

// parts splits parseHTTPHeader2 into parse, http, header and 2.
func parts(identifier string) (words []string) {
	for piece := range strings.SplitSeq(identifier, "_") {
		runes, start := []rune(piece), 0
		for i := 1; i <= len(runes); i++ {
			if i < len(runes) && !startsPart(runes, i) {
				continue
			}
			words = append(words, strings.ToLower(string(runes[start:i])))
			// Chinese and Japanese mark no ends of words, so each pair of characters stands for one.
			if i < len(runes) && unspaced(runes[i-1]) && unspaced(runes[i]) {
				words = append(words, string(runes[i-1:i+1]))
			}
			start = i
		}
	}
	return words
}

func startsPart(runes []rune, i int) bool {
	before, r, rest := runes[i-1], runes[i], runes[i+1:]
	switch {
	case unspaced(before) || unspaced(r) || unicode.IsDigit(before) != unicode.IsDigit(r):
		return true
	case !unicode.IsUpper(r):
		return false
	case !unicode.IsUpper(before):
		return true
	}
	// The last capital of a run starts a word, unless only a plural's s follows, as in URLs.
	plural := len(rest) > 0 && rest[0] == 's' && (len(rest) == 1 || !unicode.IsLower(rest[1]))
	return len(rest) > 0 && unicode.IsLower(rest[0]) && !plural
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func hasWord(text string) bool { return strings.ContainsFunc(text, inWord) }
