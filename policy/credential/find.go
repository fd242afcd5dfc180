package credential

import (
	"net/url"
	"slices"
	"strings"
)

// maxDepth bounds how far settings are followed inside the values of others.
const maxDepth = 4

// finder collects the credentials in a text.
type finder struct {
	found []string
	// byShape also takes a long random value under a key that says nothing, or under none.
	byShape bool
	depth   int
}

// InSecretFile returns, sorted, the credentials in a file that is known to be secret, in each spelling
// that output is likely to have: as written, and without quotes and escapes.
func InSecretFile(text string) []string {
	f := finder{byShape: true}
	f.document(text)
	// A file such as .vault-token holds its value and nothing else.
	if only := strings.TrimSpace(text); len(f.found) == 0 && !strings.ContainsAny(only, "=:#\r\n\x00") {
		f.add(only)
	}
	return f.sorted()
}

// InSettings is InSecretFile for a file such as .npmrc or git's configuration, which mostly
// holds other things. There a value needs a key or a URL that calls it a credential.
func InSettings(text string) []string {
	var f finder
	f.document(text)
	return f.sorted()
}

func (f *finder) sorted() []string {
	slices.Sort(f.found)
	return slices.Compact(f.found)
}

func (f *finder) add(value string) {
	if !isBlank(value) && !isReference(value) {
		// A clone lets go of the file's text.
		f.found = append(f.found, strings.Clone(value))
	}
}

func (f *finder) document(text string) {
	if f.depth++; f.depth <= maxDepth && !f.json("", silent, text) {
		f.lines(text)
	}
	f.depth--
}

// value judges one value by its key, and looks inside it.
func (f *finder) value(key string, r role, value string) {
	if name, fallback, found := strings.Cut(value, ":-"); found && strings.HasPrefix(name, "${") {
		// A word there, such as "unset", only keeps a tool from failing without the variable.
		if value = strings.TrimSuffix(fallback, "}"); r < password && Ordinary(value) {
			return
		}
	}
	switch {
	case isBlank(value), strings.HasPrefix(value, "arn:"):
	case r < password && f.json(key, r, value):
	case strings.Contains(value, "-----BEGIN "):
		f.document(value)
	case r == password, r == secret && !isURL(value) && !isPlainPath(value) && !isQuantity(value):
		f.whole(value)
	case r == hints && !isURL(value) && !isPath(value) && !strings.Contains(value, " ") && (Random(value) || strings.ContainsAny(value, "!#%^&")),
		r == silent && f.byShape && opaque(value):
		f.add(value)
	case strings.ContainsAny(value, "=:"):
		// A connection string, a command line or a whole file.
		f.document(value)
	}
}

// whole takes a credential, and those of its parts that output may show alone.
func (f *finder) whole(value string) {
	value = value[schemeLength(value):]
	f.add(value)
	if isReference(value) {
		return
	}
	// Line by line, since a tool may put a number before each.
	lines := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines {
		if len(lines) > 1 {
			f.add(strings.TrimSpace(line))
		}
	}
	// A list of keys, or user:password.
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ':' }) {
		if opaque(part) {
			f.add(part)
		}
	}
}

// schemeLength returns the length of the "Bearer " or the like that a header's value starts with.
func schemeLength(value string) int {
	for _, scheme := range []string{"basic ", "bearer ", "token "} {
		if strings.EqualFold(value[:min(len(value), len(scheme))], scheme) {
			return len(scheme)
		}
	}
	return 0
}

func isURL(value string) bool {
	scheme, _, found := strings.Cut(value, "://")
	return found && scheme != "" && every(scheme, func(b byte) bool { return isLower(b) || isDigit(b) || b == '+' || b == ':' })
}

// url takes the credentials in what follows a "://". It does not parse, since people leave passwords unescaped.
func (f *finder) url(rest string) {
	if at := userinfoEnd(rest); at >= 0 {
		user, pass, _ := strings.Cut(rest[:at], ":")
		if opaque(user) {
			f.add(user)
		}
		f.escaped(pass)
		rest = rest[at:]
	}
	path, query, _ := strings.Cut(rest, "?")
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, ";", "&"), "&") {
		key, value, _ := strings.Cut(pair, "=")
		if r := roleOf(key); r >= secret || r == hints && Random(value) {
			f.escaped(value)
		}
	}
	// A webhook's address, or a node provider's, ends in its key.
	if end := strings.LastIndexByte(path, '/'); end >= 0 && (f.byShape || strings.Contains(path, "hook")) && opaque(path[end+1:]) {
		f.add(path[end+1:])
	}
}

// userinfoEnd returns the place of the "@" that ends a URL's user and password, or -1.
func userinfoEnd(rest string) int {
	authority := rest[:strings.IndexAny(rest+"/", "/?")]
	if at := strings.LastIndexByte(authority, '@'); at >= 0 && strings.ContainsAny(authority[at:], ".:") {
		return at
	}
	// A password may hold a slash, but in host:8080/@scope the colon is a port's.
	if _, port, found := strings.Cut(authority, ":"); !found || port != "" && isNumber(port) || strings.HasPrefix(rest, "[") {
		return strings.LastIndexByte(authority, '@')
	}
	return strings.LastIndexByte(rest, '@')
}

func (f *finder) escaped(value string) {
	f.add(value)
	if plain, err := url.PathUnescape(value); err == nil {
		f.add(plain)
	}
}
