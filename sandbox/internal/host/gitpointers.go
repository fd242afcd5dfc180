package host

import (
	"os"
	"strings"
)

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
