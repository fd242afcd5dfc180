// Package jsontext measures and writes the JSON of tool calls. It touches nothing but memory.
package jsontext

import (
	"encoding/json"
	"strings"
)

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

// IsObject reports whether s is one whole JSON object that a request can hold.
func IsObject(s string) bool {
	s = strings.TrimSpace(s)
	return strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") && !TooDeep(s) && json.Valid([]byte(s))
}

// OrEmpty returns a call's arguments if a request can hold them, and otherwise an empty object.
func OrEmpty(arguments string) string {
	if !IsObject(arguments) {
		return "{}"
	}
	return arguments
}

// Encode takes a value that was decoded from JSON. It leaves <, > and & as they are, since people read commands that are full of them.
func Encode(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Such a value always encodes.
	return strings.TrimSuffix(b.String(), "\n")
}
