package credential

import "strings"

const (
	// maxKey bounds the look back from a separator, so that a long line costs no more than its length.
	maxKey = 128
	// maxQuoted bounds the search for a closing quote, for the same reason.
	maxQuoted = 64 << 10
	lineEnds  = "\n\r\x00"
)

// lines reads dotenv, shell, INI, TOML, YAML, HCL, PEM, .netrc and .pgpass alike, since a secret file's name does not tell which it is.
func (f *finder) lines(text string) {
	// block is the key of the map or list that is open, and armour the heading of the PEM block.
	var block, armour string
	for text != "" {
		end := lineEnd(text)
		line := strings.TrimSpace(text[:end])
		bare := strings.Trim(line, `"',\ `)
		switch {
		case strings.HasPrefix(bare, "-----BEGIN ") && !strings.Contains(bare, "-----END "):
			armour = bare
		case strings.HasPrefix(bare, "-----END "), armour != "" && strings.ContainsAny(strings.TrimRight(bare, "="), "=:"):
			if armour = ""; bare[0] != '-' {
				continue
			}
		case armour != "":
			if strings.Contains(armour, "PRIVATE") {
				f.add(bare)
			}
		case bare == "}", bare == "]":
			block = ""
		case opaque(bare) && !strings.Contains(strings.TrimRight(bare, "="), "=") && !isEmptySetting(bare):
			if f.byShape || roleOf(block) >= hints {
				f.add(bare)
			}
		default:
			f.unkeyed(line)
			end = f.settings(text, end, block)
			if opening := strings.TrimRight(line, "{[ \t=:"); strings.HasSuffix(line, "{") || strings.HasSuffix(line, "[") {
				block = keyBefore(opening)
			}
		}
		text = text[min(end+1, len(text)):]
	}
}

func lineEnd(text string) int { return indexOrEnd(text, lineEnds) }

func indexOrEnd(text, chars string) int {
	if at := strings.IndexAny(text, chars); at >= 0 {
		return at
	}
	return len(text)
}

// isEmptySetting tells OAUTH2_K8S_S3_KEY= from base64.
func isEmptySetting(line string) bool {
	return strings.HasSuffix(line, "=") && line == strings.ToUpper(line)
}

// unkeyed takes the passwords that a line gives by position.
func (f *finder) unkeyed(line string) {
	if strings.Contains(line, "password") {
		words := strings.Fields(line)
		netrc := words[0] == "machine" || words[0] == "default" || words[0] == "login" || len(words) == 2
		for i, word := range words[:len(words)-1] {
			if next := words[i+1]; (netrc && word == "password" || word == "--password") && next != "=" {
				if _, rest, _ := strings.Cut(line, word+" "); rest != "" && isQuote(rest[0]) {
					next, _, _ = strings.Cut(rest[1:], rest[:1])
				}
				f.add(next)
			}
		}
	}
	// .pgpass has host:port:database:user:password.
	if fields := strings.SplitN(line, ":", 5); len(fields) == 5 && !strings.ContainsAny(fields[0], "= \"") &&
		(fields[1] == "*" || fields[1] != "" && isNumber(fields[1])) {
		f.add(fields[4])
		f.add(unescape(fields[4]))
	}
	// Go's MySQL driver takes user:password@tcp(host).
	if userinfo, _, found := strings.Cut(line, "@tcp("); found && !strings.Contains(userinfo, "://") {
		_, pass, _ := strings.Cut(strings.Replace(userinfo, ": ", "=", 1), ":")
		f.add(pass)
	}
}

// settings judges each key and value in the line that ends at end. It returns where the line ends once its values have.
func (f *finder) settings(text string, end int, block string) int {
	comment := strings.HasPrefix(strings.TrimLeft(text[:end], " \t"), "#") || text[0] == ';'
	// The first value of a file's line may hold spaces and semicolons. One inside another value ends at them.
	first := f.depth == 1 || end < len(text)
	for at := 0; at < end; {
		at += indexOrEnd(text[at:end], "=:>")
		if at == end {
			break
		}
		key, separator := keyBefore(text[:at]), text[at]
		at++
		if separator == ':' && strings.HasPrefix(text[at:], "//") {
			length := indexOrEnd(text[at:end], " \t\"'<")
			// A JDBC address goes on with settings.
			f.url(text[at+2 : at+length])
			at += indexOrEnd(text[at:at+length], ";")
			continue
		}
		r := roleWithin(block, roleOf(block), key)
		if separator == '>' {
			if r >= secret && strings.HasSuffix(text[:at-1], "<"+key) {
				f.value(key, r, text[at:at+indexOrEnd(text[at:end], "<")])
			}
			continue
		}
		// In @auth0:registry=x, npm's scope is no key.
		if key == "" || separator == ':' && strings.HasSuffix(text[:at-1], "@"+key) {
			continue
		}
		if strings.HasPrefix(text[at:], "> ") {
			at++
		}
		at = end - len(strings.TrimLeft(text[at:end], " \t"))
		if comment && separator == ':' && !opaque(strings.TrimSpace(text[at:min(end, at+maxKey)])) {
			continue // prose
		}
		if length := f.setting(key, r, text[at:], end-at, first); length > 0 {
			if at += length; at > end {
				end = at + lineEnd(text[at:])
			}
		}
		// In //host/:_authToken=x and -Dx:y=z, a colon with no space after it only leads up to the key.
		first = first && separator == ':' && text[at-1] == ':' && r < hints && at < maxKey
	}
	return end
}

// setting judges the value at the start of text, whose line ends at end. It returns the length
// that it has dealt with, which is zero if the value is still to be searched for settings and URLs.
func (f *finder) setting(key string, r role, text string, end int, first bool) int {
	if inner, length := quoted(text, end); length > 0 {
		before := len(f.found)
		plain := unescape(inner)
		f.value(key, r, plain)
		if plain != inner && (r >= secret || len(f.found) == before) && !strings.Contains(inner, "-----BEGIN ") {
			f.value(key, r, inner)
		}
		// A quote left open must not hide the settings after it.
		if length > end && r < secret {
			return end
		}
		if length > end {
			f.document(inner[end-1:])
		}
		return length
	}
	value := text[:end]
	if !first {
		if closing := strings.IndexByte(value[:min(len(value), maxKey)], '}'); r >= secret && closing > 0 && value[0] == '{' {
			f.value(key, r, value[1:closing]) // ODBC's quotes
		}
		if r < hints {
			return 0
		}
		// A connection string with semicolons may have spaces in its values.
		length := schemeLength(value)
		length += indexOrEnd(value[length:], ";&\" \t")
		if rest, _, found := strings.Cut(value[length:min(end, length+maxKey)], ";"); found && !strings.ContainsAny(rest, `="`) {
			length += len(rest)
		}
		f.value(key, r, strings.TrimRight(value[:length], ", "))
		return length
	}
	if body, length := blockValue(text, end); length > 0 {
		f.value(key, r, body)
		return length
	}
	value = withoutComment(value)
	if r < secret && strings.ContainsAny(strings.TrimRight(value, "="), "=:") && value[0] != '{' && value[0] != '[' {
		return 0
	}
	f.value(key, r, value)
	if r >= secret && !isURL(value) {
		f.otherReadings(key, r, value, strings.TrimSpace(text[:end]))
	}
	return 0
}

// otherReadings takes an unquoted credential as other programs read it: Docker takes the
// whole line, dotenv stops at any "#", and a shell at a semicolon or another assignment.
func (f *finder) otherReadings(key string, r role, value, line string) {
	if len(line) > len(value) && !strings.Contains(line, "# ") && !strings.Contains(line, "// ") {
		f.value(key, r, line)
	}
	stops := "#;"
	if strings.Contains(value, "=") {
		stops = "#; "
	}
	if start := strings.TrimRight(value[:indexOrEnd(value, stops)], ","); start != value && len(start) >= minDistinct && !isReference(value) {
		f.value(key, r, start)
	}
}

func withoutComment(value string) string {
	for _, mark := range []string{" #", "\t#", " // "} {
		value, _, _ = strings.Cut(value, mark)
	}
	if strings.HasPrefix(value, "# ") {
		return ""
	}
	return strings.TrimSpace(value)
}

// keyBefore returns the name at the end of text, which may be in quotes and be followed by spaces.
func keyBefore(text string) string {
	text = strings.TrimRight(text[max(0, len(text)-maxKey):], " \t\"'\\")
	start := len(text)
	for start > 0 && (isAlnum(text[start-1]) || strings.IndexByte("_.-", text[start-1]) >= 0) {
		start--
	}
	return text[start:]
}

func isQuote(b byte) bool { return b == '"' || b == '\'' || b == '`' }

// quoted returns what stands between the quotes at the start of text, and the length with them.
// Quotes that are not closed, or that more text follows, are part of an unquoted value.
func quoted(text string, end int) (inner string, length int) {
	if end == 0 || !isQuote(text[0]) {
		return "", 0
	}
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for at := len(quote); at < min(len(text), max(end, maxQuoted)); at++ {
		closes := strings.HasPrefix(text[at:], quote)
		switch after := at + len(quote); {
		case text[at] == '\\' && (quote[0] == '"' || at+2 < end):
			at++
		case closes && (after == len(text) || strings.IndexByte(" \t,;#)]}/>"+lineEnds, text[after]) >= 0):
			return text[len(quote):at], after
		case closes && (at > end || end-at > maxKey):
			return "", 0
		}
	}
	return "", 0
}

// blockValue returns the lines of a here-document or of a YAML block that the first line of text opens, and where they end.
func blockValue(text string, end int) (body string, length int) {
	opening := strings.TrimSpace(text[:end])
	marker, heredoc := strings.CutPrefix(opening, "<<")
	if marker = strings.Trim(marker, `-"'`); heredoc && marker != "" && every(marker, isUpper) {
		body, _, closed := strings.Cut(text[end:min(len(text), end+maxQuoted)], marker)
		if closed {
			return strings.TrimSpace(body), end + len(body)
		}
	}
	if opening = strings.TrimRight(opening, "+-"); opening != "|" && opening != ">" {
		return "", 0
	}
	indent := ""
	for length = end; length < len(text); {
		line := text[length+1:]
		line = line[:lineEnd(line)]
		if indent == "" {
			indent = line[:len(line)-len(strings.TrimLeft(line, " "))]
		}
		if line != "" && (indent == "" || !strings.HasPrefix(line, indent)) {
			break
		}
		length += 1 + len(line)
	}
	return strings.TrimSpace(text[end:length]), length
}

func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '\\' && i+1 < len(text) {
			if at := strings.IndexByte(`nrt\"'$:/`, text[i+1]); at >= 0 {
				b = "\n\r\t\\\"'$:/"[at]
				i++
			}
		}
		plain.WriteByte(b)
	}
	return plain.String()
}
