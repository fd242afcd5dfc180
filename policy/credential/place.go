package credential

import "strings"

// Reach is how much text on each side of a value MayFollow and UsedAsCredential need.
const (
	ReachBefore = 160
	ReachAfter  = 5
)

// MayFollow reports whether a credential may follow this text, so that UsedAsCredential is worth asking.
func MayFollow(before string) bool {
	key, _ := trailingName(before)
	return strings.HasSuffix(before, ":") || strings.HasSuffix(before, " -p") || IsKey(key) || strings.EqualFold(key, "by")
}

// UsedAsCredential reports whether an Ordinary value is used as a credential between these texts:
// as the value of a key that names one, or as the password in a URL, a command or .pgpass.
// A variable in source that happens to have the value's name is not.
func UsedAsCredential(before, value, after string) bool {
	before = before[strings.LastIndexAny(before, "\r\n")+1:]
	word := before[strings.LastIndexAny(before, " \t")+1:]
	ended := after == "" || strings.IndexByte("\r\n \t\"'`\\\x1b", after[0]) >= 0
	if strings.HasSuffix(word, ":") {
		fields := strings.Split(word, ":")
		port := fields[max(0, len(fields)-4)]
		if strings.HasPrefix(after, "@") && strings.Contains(word, "://") || strings.HasPrefix(after, "@tcp(") ||
			ended && (len(fields) >= 5 && port != "" && (port == "*" || isNumber(port)) || hasSuffix(before, " -u "+word, " --user "+word)) {
			return true
		}
	}
	if word == "-p" {
		return ended && strings.Contains(before, "mysql")
	}
	key, separator := trailingName(before)
	quote := separator[len(strings.TrimRight(separator, "\"'`")):]
	separator = strings.TrimLeft(strings.TrimRight(separator, "\\\"'`"), "\\\"']")
	operator, variable := strings.TrimSpace(separator), key == strings.ToUpper(key)
	if quote != "" && !strings.HasPrefix(strings.TrimPrefix(after, `\`), quote[len(quote)-1:]) {
		return false
	}
	switch {
	case strings.EqualFold(key, "by"):
		return quote != "" && strings.Contains(strings.ToLower(before), "identified")
	case !IsKey(key), separator == "":
		return false
	case operator == "": // an option, SQL, a Dockerfile or .netrc
		return strings.HasPrefix(key, "--") && (ended || quote != "") || variable && (quote != "" || strings.Contains(before, "ENV ")) ||
			key == "password" && ended && isNetrc(before, after)
	case operator == ",": // a variable's default
		return quote != "" && variable && strings.Contains(key, "_")
	case operator == ">":
		return strings.HasPrefix(after, "<")
	case operator == ":-":
		return strings.HasPrefix(after, "}")
	case quote != "":
		return operator == "=" || operator == ":" || operator == ":=" || operator == "=>"
	case separator == "=":
		return ended && (variable || !IsKey(value) || !hasSuffix(before, "  "+key+"=", ", "+key+"=")) || after != "" && strings.IndexByte(";&", after[0]) >= 0 ||
			variable && after != "" && strings.IndexByte(",)]}", after[0]) >= 0
	case operator == "=" || operator == ":":
		// Source ends such a line with punctuation, or goes on with an expression.
		rest := strings.TrimLeft(after, " \t")
		return (rest == "" || strings.IndexByte("\r\n#\\\x1b", rest[0]) >= 0) && (variable || !passesVariable(before, key, operator, value))
	}
	return false
}

// passesVariable reports source that passes a variable on, as in self.password = password.
func passesVariable(before, key, operator, value string) bool {
	if operator == "=" {
		return strings.Contains(key, ".") || IsKey(value) && (strings.Contains(before, "  ") || strings.Contains(before, "\t"))
	}
	return strings.EqualFold(key, value)
}

func isNetrc(before, after string) bool {
	return strings.Contains(before, "login ") ||
		strings.Trim(before, " \t0123456789") == "password" && (after == "" || after[0] == '\n' || after[0] == '\r')
}

// trailingName splits the end of a text into a name and the punctuation after it.
func trailingName(before string) (key, separator string) {
	rest := strings.TrimRight(before, " \t\"'`\\=:>,]-")
	return keyBefore(rest), before[len(rest):]
}
