package host

import "strings"

// gitSetting is one line of a git configuration. Section and key are in lower case.
type gitSetting struct{ section, subsection, key, value string }

func (s gitSetting) name() string {
	if s.subsection != "" {
		return s.section + "." + s.subsection + "." + s.key
	}
	return s.section + "." + s.key
}

// parseGitConfig returns the settings in order, and skips what it cannot read:
// an odd alias must not cost the user their name.
func parseGitConfig(text string) []gitSetting {
	var list []gitSetting
	var s gitSetting
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		end := strings.IndexAny(text, "\n=[#;")
		switch {
		case end < 0:
			return list
		case text[end] == '[':
			s, text = parseGitSection(text[end+1:])
		case text[end] == '=':
			s.key = strings.ToLower(strings.TrimSpace(text[:end]))
			s.value, text = parseGitValue(text[end+1:], '\n')
			list = append(list, s)
		default:
			_, text, _ = strings.Cut(text, "\n")
		}
	}
	return list
}

func parseGitSection(text string) (s gitSetting, rest string) {
	header, rest := parseGitValue(text, ']')
	section, subsection, _ := strings.Cut(header, " ")
	return gitSetting{section: strings.ToLower(section), subsection: strings.TrimSpace(subsection)}, rest
}

var gitEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", '"': `"`, '\\': `\`}

// parseGitValue reads up to an unquoted end byte, a comment or the line's end.
func parseGitValue(text string, end byte) (value, rest string) {
	var out strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || c == end && !quoted:
			return strings.TrimSpace(out.String()), text[i+1:]
		case (c == '#' || c == ';') && !quoted:
			return strings.TrimSpace(out.String()), text[i:]
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			out.WriteString(gitEscapes[text[i]])
		default:
			out.WriteByte(c)
		}
	}
	return strings.TrimSpace(out.String()), ""
}
