package chunk

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// minBytes is the size under which a piece that declares nothing joins the next.
	minBytes = 200
	// maxDepth reaches a method of a class in a namespace.
	maxDepth = 3
	// maxHeadBytes is how much of a line is searched for a name.
	maxHeadBytes = 300
)

func codeSections(lines []line) []section { return appendBlocks(nil, section{lines: lines}, 0, 1) }

// appendBlocks cuts s at its declarations of one indentation, and those that are too large at their members.
func appendBlocks(sections []section, s section, indent, depth int) []section {
	for _, b := range blocks(s.lines, indent) {
		container := !isFunction(b.lines, indent)
		b.title = strings.TrimSpace(s.title + " " + b.title)
		if inner := innerIndent(b.lines, indent); container && inner > 0 && depth < maxDepth && size(b.lines) > maxBytes {
			sections = appendBlocks(sections, b, inner, depth+1)
		} else {
			sections = append(sections, b)
		}
	}
	return sections
}

// blocks cuts before each line at the indentation that follows a blank line or a block's end.
// So the comments and decorators that touch a declaration stay with it.
func blocks(lines []line, indent int) (out []section) {
	start, bytes, name, ended := 0, 0, "", false
	for i, l := range lines {
		text := strings.TrimSpace(l.text)
		level := text != "" && indentOf(l.text) == indent
		closes := level && (strings.ContainsAny(text[:1], "})]") || text == "end")
		declares := ""
		if level && !closes {
			declares = declared(text)
			dedented := i > 0 && declares != "" && indentOf(lines[i-1].text) > indent
			if (ended || dedented) && text != "{" && (name != "" || bytes >= minBytes) {
				out = append(out, section{name, lines[start:i]})
				start, bytes, name = i, 0, ""
			}
		}
		if name == "" {
			name = declares
		}
		bytes += len(l.text) + 1
		ended = text == "" || closes && len(text) <= len("end")
	}
	return append(out, section{name, lines[start:]})
}

// declarations are tried in order, and each one's groups make the name.
var declarations = sync.OnceValue(func() []*regexp.Regexp {
	const name = `([\pL_$][\pL\pN_$]*)`
	return []*regexp.Regexp{
		regexp.MustCompile(`^func \((?:\w+ )?\*?` + name + `[^)]*\) ` + name),
		regexp.MustCompile(`^(?:[a-z]+(?:\(\w+\))? )*?(?:func|function\*?|fn|fun|def|sub|class|struct|enum|interface|trait|impl(?:<[^>]*>)?|type|module|namespace|object|record) (?:self\.)?` + name),
		regexp.MustCompile(`^(?:export |pub )?(?:const|var|let|val) ` + name),
		// A function in the manner of C, Java or the shell: a name and parameters that no semicolon ends.
		regexp.MustCompile(`^(?:\w[\w<>\[\],.:*& ]*[ *&:])?` + name + ` ?\([^;]*[{(),]$`),
	}
})

// declared returns the name that a line of code declares, if any.
func declared(text string) string {
	text = prefix(text, maxHeadBytes)
	first := text[:max(strings.IndexAny(text, " ("), 0)]
	if text == "var (" || text == "const (" || slices.Contains([]string{"if", "else", "for", "while", "switch", "return", "import", "from"}, first) {
		return ""
	}
	for _, pattern := range declarations() {
		if m := pattern.FindStringSubmatch(text); m != nil {
			return strings.Join(m[1:], ".")
		}
	}
	return ""
}

// isFunction reports whether the block's declaration has statements in it, not members.
func isFunction(lines []line, indent int) bool {
	for _, l := range lines {
		if text := strings.TrimSpace(l.text); indentOf(l.text) == indent && declared(text) != "" {
			return strings.Contains(text, "(") && !strings.Contains(text, "class ")
		}
	}
	return false
}

// innerIndent is the least indentation over indent, or 0. The stars of a block comment do not count.
func innerIndent(lines []line, indent int) (inner int) {
	for _, l := range lines {
		if n := indentOf(l.text); n > indent && (inner == 0 || n < inner) && !l.blank() && l.text[n] != '*' {
			inner = n
		}
	}
	return inner
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " \t")) }

func size(lines []line) (bytes int) {
	for _, l := range lines {
		bytes += len(l.text) + 1
	}
	return bytes
}
