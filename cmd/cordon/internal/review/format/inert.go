package format

import (
	"regexp"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
)

// logCommand is what GitHub, Azure and TeamCity obey anywhere in a line of a job's log.
// GitHub's "::" form counts only at the start of a line, where no format puts foreign text.
var logCommand = regexp.MustCompile(`##(\w*)\[`)

// oneLine makes text safe for the middle of a line in a terminal or a job's log.
func oneLine(text string) string { return logCommand.ReplaceAllString(plain.Line(text), `##$1\[`) }

// safeLines is oneLine for each line of a text.
func safeLines(text string) (safe []string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		safe = append(safe, oneLine(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return safe
}

// codeSpan makes text Markdown code. Escaping would not do: GitHub and GitLab
// find mentions, references and addresses after they have undone the escapes.
func codeSpan(text string) string {
	// Parsers give up on a very long delimiter, so the runs inside are kept short instead.
	const delimiter = "````"
	text = strings.ReplaceAll(oneLine(text), delimiter, strings.Repeat(`\x60`, len(delimiter)))
	switch {
	case strings.TrimSpace(text) == "":
		return ""
	case strings.Contains(text, "`"):
		return delimiter + " " + text + " " + delimiter
	}
	return "`" + text + "`"
}

// codeQuote makes text a Markdown quotation of code spans, which wrap as a code block would not.
func codeQuote(text string) string {
	var b strings.Builder
	for _, line := range safeLines(text) {
		b.WriteString("> " + codeSpan(line) + "  \n")
	}
	return b.String()
}

// markupStart matches the first character of a mention, a tag or a link's target, and the next.
var markupStart = regexp.MustCompile(`@\w|<[A-Za-z/!?]|\][(\[:]`)

// plainField prepares text for a field that is plain by its standard, but that
// readers print or post as Markdown. A zero-width space breaks up what would be markup.
func plainField(text string) string {
	lines := safeLines(text)
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = `\` + line
		}
	}
	return markupStart.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(s string) string { return s[:1] + "\u200b" + s[1:] })
}
