package host

import (
	"os"
	"strings"
)

// gitSetting is one line of a git configuration. Section and key are in lower case.
type gitSetting struct {
	section, subsection, key, value string
	// bare is set for a key without "=", which means true.
	bare bool
	// oddHeader is set if git would not give the setting the name that name does, as under [core ""].
	oddHeader bool
}

func (s gitSetting) name() string {
	if s.subsection != "" {
		return s.section + "." + s.subsection + "." + s.key
	}
	return s.section + "." + s.key
}

// namedSetting takes a name as "git config" does.
func namedSetting(name, value string) gitSetting {
	section, rest, _ := strings.Cut(name, ".")
	dot := strings.LastIndexByte(rest, '.')
	return gitSetting{section: strings.ToLower(section), subsection: rest[:max(0, dot)], key: strings.ToLower(rest[dot+1:]), value: value}
}

func (s gitSetting) isInclude() bool {
	return s.key == "path" && (s.section == "include" || s.section == "includeif")
}

func (s gitSetting) isTrue() bool {
	switch strings.ToLower(s.value) {
	case "", "false", "no", "off", "0":
		return s.bare
	}
	return true
}

var gitQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// String returns the setting, under its own header, as git reads it.
func (s gitSetting) String() string {
	text := "[" + s.section
	if s.subsection != "" {
		text += ` "` + gitQuoter.Replace(s.subsection) + `"`
	}
	if text += "]\n\t" + s.key; !s.bare {
		text += ` = "` + gitQuoter.Replace(s.value) + `"`
	}
	return text + "\n"
}

// gitLine returns the text of one setting.
func gitLine(name, value string) string { return namedSetting(name, value).String() }

const gitSpace = " \t\r"

// parseGitConfig returns the settings in order. It skips a line that git would reject, and reports the first, or 0.
func parseGitConfig(text string) (list []gitSetting, badLine int) {
	whole := strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	var header gitSetting
	for text = whole; ; {
		if text = strings.TrimLeft(text, gitSpace+"\n"); text == "" {
			return list, badLine
		}
		var rest string
		ok := true
		switch text[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(text, "\n")
		case '[':
			header, rest, ok = parseGitHeader(text)
		default:
			s := header
			if rest, ok = s.parse(text); ok {
				list = append(list, s)
			}
		}
		if !ok {
			if _, rest, _ = strings.Cut(text, "\n"); badLine == 0 {
				badLine = 1 + strings.Count(whole[:len(whole)-len(text)], "\n")
			}
		}
		text = rest
	}
}

// cutGitName splits off the letters, digits and further characters at the start.
func cutGitName(text, further string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(further, r)
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

func parseGitHeader(text string) (s gitSetting, rest string, ok bool) {
	name, rest := cutGitName(text[1:], "-.")
	s.section, s.subsection, s.oddHeader = strings.Cut(name, ".")
	if quoted, found := strings.CutPrefix(strings.TrimLeft(rest, gitSpace), `"`); found && rest[0] != '"' {
		var sub strings.Builder
		for rest = quoted; rest[0] != '"' && rest[0] != '\n'; rest = rest[1:] {
			if rest[0] == '\\' && rest[1] != '\n' {
				rest = rest[1:]
			}
			sub.WriteByte(rest[0])
		}
		s.subsection, rest = sub.String(), strings.TrimPrefix(rest, `"`)
		s.oddHeader = s.oddHeader || s.subsection == ""
	}
	rest, ok = strings.CutPrefix(rest, "]")
	return s, rest, ok && name != ""
}

var gitEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`}

// parse reads a key and its value from a text that ends with a line break.
func (s *gitSetting) parse(text string) (rest string, ok bool) {
	s.key, text = cutGitName(text, "-")
	text = strings.TrimLeft(text, " \t")
	if s.bare = text[0] == '\n'; s.key < "a" || s.bare || text[0] != '=' {
		return text, s.key >= "a" && s.bare
	}
	var value []byte
	kept, quoted := 0, false // Blanks after the last kept byte are dropped.
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || (c == '#' || c == ';') && !quoted:
			s.value = string(value[:kept])
			return text[i:], !quoted
		case !quoted && strings.IndexByte(gitSpace, c) >= 0:
			if kept > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			escaped, known := gitEscapes[text[i]]
			if !known {
				return "", false
			}
			value = append(value, escaped...)
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
	s.value = string(value[:kept])
	return "", !quoted
}

// GitSetting is one setting of a git configuration. Section and Key are in lower case.
type GitSetting struct {
	Section, Subsection, Key, Value string
	// Bare is set for a key without "=", which means true.
	Bare bool
}

// GitSettings returns a configuration's settings in order, unless there is any doubt about how git would read it.
func GitSettings(config string) (list []GitSetting, ok bool) {
	config = strings.TrimPrefix(config, "\ufeff")
	settings, badLine := parseGitConfig(config)
	if badLine != 0 || strings.ContainsAny(strings.ReplaceAll(config, "\r\n", ""), "\x00\r") {
		return nil, false
	}
	for _, s := range settings {
		if s.oddHeader {
			return nil, false
		}
		list = append(list, GitSetting{s.section, s.subsection, s.key, s.value, s.bare})
	}
	return list, true
}

// GitPointers returns the hook folders and the further configuration files
// that a git configuration names. They may be relative.
func GitPointers(config string) (hooks, includes []string) {
	settings, _ := parseGitConfig(config)
	for _, s := range settings {
		switch {
		case s.name() == "core.hookspath":
			hooks = append(hooks, gitPath(s.value, os.Getenv("HOME")))
		case s.isInclude():
			includes = append(includes, gitPath(s.value, os.Getenv("HOME")))
		}
	}
	return hooks, includes
}

// gitPath expands the start of a path in a setting.
func gitPath(path, home string) string {
	path = strings.TrimPrefix(path, ":(optional)")
	if user, rest, _ := strings.Cut(path, "/"); user == "~" && home != "" {
		return home + "/" + rest
	} else if name, ok := strings.CutPrefix(user, "~"); ok {
		for line := range strings.Lines(readFile("/etc/passwd")) {
			if fields := strings.Split(line, ":"); len(fields) == 7 && fields[0] == name {
				return fields[5] + "/" + rest
			}
		}
	}
	return path
}
