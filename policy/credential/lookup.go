package credential

import "strings"

// Lookup returns the value of a key in a file with a setting on each line, such as .env or .npmrc.
// As in a shell, the last setting counts. Nothing in a value is expanded.
func Lookup(text, key string) (value string) {
	for text != "" {
		end := lineEnd(text)
		if name, at := keyOfLine(text[:end]); at > 0 {
			found := withoutComment(text[at:end])
			if inner, length := quoted(text[at:], end-at); length > 0 {
				if found = inner; text[at] == '"' {
					found = unescape(inner)
				}
				end = at + length + lineEnd(text[at+length:])
			}
			if name == key {
				value = found
			}
		}
		text = text[min(end+1, len(text)):]
	}
	return value
}

// keyOfLine returns the key that a line sets and where its value begins, or zero.
func keyOfLine(line string) (key string, at int) {
	separators, start := "=:", strings.TrimLeft(line, " \t")
	switch {
	case start == "", start[0] == '#', start[0] == ';':
		return "", 0
	case strings.HasPrefix(start, "//"): // npm's //host/:_authToken=x
		separators = "="
	}
	if at = strings.IndexAny(line, separators); at < 0 {
		return "", 0
	}
	return keyBefore(line[:at]), len(line) - len(strings.TrimLeft(line[at+1:], " \t"))
}

// StandsFor reports whether text is what a stand-in has in place of a value. It goes by length and alphabet alone.
func StandsFor(text, value string) bool { return text == placeholder(value) }
