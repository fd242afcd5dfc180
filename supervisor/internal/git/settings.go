package git

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// settingsTimeout ends the wait for an included FIFO.
const settingsTimeout = 30 * time.Second

// setting is one entry of git's configuration. Its name's section and key are in lower case.
type setting struct {
	name, value string
	// file holds it, unless a variable does.
	file string
	// local is set if it is the repository's, and not the user's or the system's.
	local bool
}

func (s setting) isInclude() bool {
	return s.name == "include.path" || strings.HasPrefix(s.name, "includeif.")
}

// settings are in git's order: the last of a name wins.
type settings []setting

// read lets the user's git work out its configuration for a repository, with each include's condition.
// This is all that git outside the sandbox does with one that is not Cordon's: it reads files, and runs nothing.
func (o *outside) read(ctx context.Context, gitDir string) (list settings, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, settingsTimeout, errors.New("git could not read its configuration in time"))
	defer cancel()
	run := Runner(func(ctx context.Context, c Command) error { return o.exec(ctx, gitDir, c) })
	answer, err := run.ask(ctx, "config", "--list", "--show-scope", "--show-origin", "-z")
	if errors.Is(err, Exit(129)) { // An option is unknown.
		return nil, errOldGit
	}
	for words := strings.Split(answer, "\x00"); len(words) >= 3; words = words[3:] {
		s := setting{local: words[0] == "local" || words[0] == "worktree"}
		var assigned bool
		if s.name, s.value, assigned = strings.Cut(words[2], "\n"); !assigned {
			s.value = "true"
		}
		if file, ok := strings.CutPrefix(words[1], "file:"); ok {
			s.file = from(o.dir, file)
		}
		list = append(list, s)
	}
	return list, err
}

// user returns the user's settings, and of the repository's only those named.
func (list settings) user(local ...string) settings {
	return slices.DeleteFunc(slices.Clone(list), func(s setting) bool { return s.local && !slices.Contains(local, s.name) })
}

func (list settings) get(name string) (value string) {
	for _, s := range list {
		if s.name == name {
			value = s.value
		}
	}
	return value
}

func (list settings) on(name string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(list.get(name)))
}

// String returns a configuration file. What was included is in the list already.
func (list settings) String() string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	for _, s := range list {
		section, rest, _ := strings.Cut(s.name, ".")
		dot := strings.LastIndexByte(rest, '.')
		if dot >= 0 {
			section += ` "` + quote(rest[:dot]) + `"`
		}
		if !s.isInclude() && rest != "" {
			text.WriteString("[" + section + "]\n\t" + rest[dot+1:] + ` = "` + quote(s.value) + "\"\n")
		}
	}
	return text.String()
}
