package mask

import (
	"bytes"

	"github.com/cordon/cordon/policy/credential"
)

const (
	maxHeading = len("-----BEGIN ENCRYPTED PRIVATE KEY BLOCK-----")
	// maxKeyGap is how much may stand between two lines of a key: headers, or a tool's path and line number.
	maxKeyGap = 300
	// minKeyLine is a little under a full line of base64, which has 64 bytes or more.
	minKeyLine = 60
)

// privateKey has no pattern. Its lines are masked one by one, so that line numbers and a diff's marks stay.
var privateKey = format{name: "private-key", prefixes: "-----BEGIN"}

// keyLines returns the base64 after a private key's heading, which text may start with, and whether more text could add to it.
func keyLines(text []byte) (lines []span, open bool) {
	heading, _, ended := bytes.Cut(text[len(privateKey.prefixes):min(len(text), maxHeading)], []byte("-----"))
	if !ended || !bytes.Contains(heading, []byte("PRIVATE KEY")) {
		return nil, !ended && len(text) < maxHeading && !bytes.Contains(heading, []byte("\n"))
	}
	last := len(privateKey.prefixes) + len(heading)
	// short is what may be the key's last line, which only the closing line confirms.
	var short []span
	for at := last; at-last <= maxKeyGap && at < maxToken; {
		if at == len(text) {
			return lines, true
		}
		if bytes.HasPrefix(text[at:], []byte("-----END")) {
			return append(lines, short...), false
		}
		// The "+" that opens a line is a diff's, and the letter after a backslash an escape's.
		if !isBase64(text[at]) || text[at] == '+' && (text[at-1] == '\n' || text[at-1] == '\r') || text[at-1] == '\\' {
			at++
			continue
		}
		run := span{start: at, label: fileLabel}
		for at < len(text) && isBase64(text[at]) {
			at++
		}
		run.end = at
		line := text[run.start:at]
		switch {
		case at < len(text) && bytes.IndexByte([]byte("\r\n\\\"'` "), text[at]) < 0: // not at a line's end
		// A key's first line has all of base64's letters, unlike a hash or a name that follows a mention of the heading.
		case len(line) >= minKeyLine && (len(lines) > 0 || bytes.ContainsAny(line, "GHIJKLMNOPQRSTUVWXYZ") && credential.Random(string(line))):
			lines, short, last = append(lines, run), nil, at
		case len(lines) > 0:
			short = append(short, run)
		}
		if at == len(text) && at < maxToken {
			return lines, true
		}
	}
	return lines, false
}

func isBase64(b byte) bool { return isAlnum(b) || b == '+' || b == '/' || b == '=' }
