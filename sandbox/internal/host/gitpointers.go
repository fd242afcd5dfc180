package host

// GitPointers returns the hook folders and the further configuration files
// that a git configuration names, as they are written there.
func GitPointers(config string) (hooks, includes []string) {
	for _, s := range parseGitConfig(config) {
		switch {
		case s.name() == "core.hookspath":
			hooks = append(hooks, s.value)
		case s.key == "path" && (s.section == "include" || s.section == "includeif"):
			includes = append(includes, s.value)
		}
	}
	return hooks, includes
}
