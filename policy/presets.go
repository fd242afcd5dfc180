package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Preset names the hosts that one package manager or service needs, on any port.
// It is the same on every machine, so a mirror that a user has configured is no part of it.
type Preset struct {
	// Name starts with "@".
	Name string
	own  []string
	// shared hosts serve others too. The preset opens them, but a rule that restricts it leaves them alone.
	shared []string
}

var presets = []Preset{
	{Name: "@npm", own: []string{"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"}},
	{Name: "@pypi", own: []string{"pypi.org", "files.pythonhosted.org"}},
	// The module proxy redirects to Google's storage for large modules.
	{Name: "@go", own: []string{"proxy.golang.org", "sum.golang.org"}, shared: []string{"storage.googleapis.com"}},
	{Name: "@crates", own: []string{"index.crates.io", "static.crates.io", "crates.io"}},
	{Name: "@maven", own: []string{"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"}},
	{Name: "@github", own: []string{
		"github.com", "api.github.com", "codeload.github.com",
		"raw.githubusercontent.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com",
	}},
}

// Hosts lists what allowing the preset opens.
func (p Preset) Hosts() []string { return slices.Concat(p.own, p.shared) }

// FindPreset reads a name such as "@npm".
func FindPreset(name string) (Preset, error) {
	var names []string
	for _, p := range presets {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return Preset{}, fmt.Errorf("unknown preset %.40q: use one of %s", name, strings.Join(names, ", "))
}

// HostPattern returns what to allow for a connection to HOST:PORT: the host's preset if it has one, or else just that.
func HostPattern(authority string) string {
	host, _ := splitHost(authority)
	for _, p := range presets {
		if slices.Contains(p.own, host) {
			return p.Name
		}
	}
	return authority
}
