package credential

import (
	"path"
	"slices"
	"strings"
)

const (
	// Shorter texts, and shorter numbers, turn up by chance in ordinary output.
	minDistinct       = 6
	minDistinctNumber = 10
	// maxWord is the length of "administrator".
	maxWord = 13
	// maxConsonants is how many stand together in "postgres". Two words that are joined may have one more.
	maxConsonants = 4
	// minOpaque is the length from which a random value is a credential under a key that says nothing.
	minOpaque = 16
)

// Ordinary reports whether a value could as well be a word, a number or an identifier, such as postgres,
// 123456 or acme_shop. Such a password can be told from other text only by where it stands.
func Ordinary(value string) bool {
	if len(value) < minDistinct || isNumber(value) && len(value) < minDistinctNumber {
		return true
	}
	words, most := wordsOf(value), 2
	if strings.Contains(value, "_") {
		most = 3 // With more, or with other separators, it is a passphrase.
	}
	mixed := value != strings.ToUpper(value)
	return len(words) <= most && isLetter(value[0]) && isLetter(value[len(value)-1]) &&
		every(value, func(b byte) bool { return isLetter(b) || b == '_' || b == '-' }) &&
		!slices.ContainsFunc(words, func(w string) bool {
			return len(w) > maxWord || consonantRun(w) > maxConsonants || mixed && w == strings.ToUpper(w)
		})
}

// Random reports whether a text looks generated, not written: its letters and digits
// change kind too often for words, or cannot be pronounced.
func Random(text string) bool {
	var length, changes int
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 127 || !isAlnum(byte(r)) }) {
		words := wordsOf(part)
		if len(part) >= minOpaque && (isHex(part) && !isNumber(part) || consonantRun(part) > maxConsonants+1) {
			return true
		}
		length, changes = length+len(part), changes+len(words)-1
	}
	if strings.ContainsAny(text, "0123456789") {
		return changes >= 2 && changes*5 >= length
	}
	return changes >= 2 && changes*3 >= length
}

func consonantRun(word string) (longest int) {
	run := 0
	for i := range len(word) {
		if run++; !isLetter(word[i]) || strings.IndexByte("aeiouy", word[i]|0x20) >= 0 {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// opaque reports whether a value is one random string, such as a key in hex or base64.
func opaque(value string) bool {
	if len(value) < minOpaque || !every(value, func(b byte) bool { return isAlnum(b) || strings.IndexByte("+/=_-", b) >= 0 }) {
		return false
	}
	if value != strings.ToLower(value) && value != strings.ToUpper(value) {
		return Random(value)
	}
	// In one letter case, separators make it an id such as a UUID or subnet-0a1b2c3d4e5f6a7b8, unless a part is longer than theirs.
	parts := strings.FieldsFunc(value, func(r rune) bool { return !isAlnum(byte(r)) })
	return slices.ContainsFunc(parts, func(part string) bool { return (len(parts) == 1 || len(part) > 17) && Random(part) })
}

// isPath reports whether a value reads as names joined by slashes, or as a file's name.
func isPath(value string) bool {
	return (strings.Contains(value, "/") && !strings.HasPrefix(value, "//") || hasSuffix(value, ".json", ".pem", ".key", ".pub", ".tfstate")) &&
		every(value, func(b byte) bool { return isAlnum(b) || strings.IndexByte("/._-~", b) >= 0 }) && !opaque(value)
}

// isPlainPath is isPath for a value whose key calls it a credential, which may well hold a slash.
func isPlainPath(value string) bool {
	return isPath(value) && !Random(value) &&
		(strings.IndexByte("/.~", value[0]) >= 0 || path.Ext(value) != "" || !strings.ContainsAny(value, "0123456789"))
}

// isQuantity reports whether a value is a short number, or a range of versions as in js-tokens: ^4.0.0.
func isQuantity(value string) bool {
	return len(value) < minDistinctNumber && every(value, func(b byte) bool { return isDigit(b) || strings.IndexByte("^~<>=*.x", b) >= 0 })
}

// isReference reports whether a value only names another, as ${NPM_TOKEN} and $(pass show db) do.
func isReference(value string) bool {
	for _, ends := range [][2]string{{"${", "}"}, {"$(", ")"}, {"{{", "}}"}, {"%(", ")s"}} {
		if strings.HasPrefix(value, ends[0]) && strings.HasSuffix(value, ends[1]) {
			return true
		}
	}
	name, found := strings.CutPrefix(value, "$")
	return found && name != "" && !isDigit(name[0]) && every(name, func(b byte) bool { return isUpper(b) || isDigit(b) || b == '_' })
}

// isBlank reports a value that says that there is none, or that switches something.
func isBlank(value string) bool {
	switch strings.ToLower(value) {
	case "", "true", "false", "yes", "no", "on", "off", "null", "nil", "none", "required", "optional", "enabled", "disabled", "0", "1", "{", "[", "{}", "[]":
		return true
	}
	return false
}

// wordsOf splits at punctuation, between letters and digits, and where camel case starts a word.
func wordsOf(text string) (words []string) {
	start := 0
	for i := 0; i <= len(text); i++ {
		inWord := i < len(text) && isAlnum(text[i])
		if i > start && (!inWord || isDigit(text[i]) != isDigit(text[i-1]) ||
			isUpper(text[i]) && (isLower(text[i-1]) || i+1 < len(text) && isLower(text[i+1]))) {
			words, start = append(words, text[start:i]), i
		}
		if !inWord {
			start = i + 1
		}
	}
	return words
}

func every(text string, is func(byte) bool) bool {
	for i := range len(text) {
		if !is(text[i]) {
			return false
		}
	}
	return true
}

func isNumber(text string) bool { return every(text, isDigit) }
func isHex(text string) bool {
	return every(text, func(b byte) bool { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' })
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isUpper(b byte) bool  { return 'A' <= b && b <= 'Z' }
func isLower(b byte) bool  { return 'a' <= b && b <= 'z' }
func isLetter(b byte) bool { return isUpper(b) || isLower(b) }
func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }
