package policy

import "strings"

// Within reports whether path is dir or lies below it. Both must be clean, and no link is followed.
// An empty dir holds nothing, so that a folder that was never set grants nothing. A caller that
// refuses what lies within dir must therefore have one.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Innermost returns the longest of dirs that path is Within, or "".
func Innermost(path string, dirs []string) (found string) {
	for _, dir := range dirs {
		if len(dir) > len(found) && Within(path, dir) {
			found = dir
		}
	}
	return found
}
