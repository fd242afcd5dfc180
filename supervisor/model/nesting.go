package model

// MaxNesting is the deepest that a call's arguments may be. They are embedded in traces and in later
// requests, and some readers of JSON, such as jq and serde, stop at a depth of 128.
const MaxNesting = 100

// TooDeep reports whether JSON text nests objects and lists past MaxNesting.
func TooDeep(text string) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxNesting; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxNesting
}
