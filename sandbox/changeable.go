package sandbox

import (
	"path/filepath"
	"regexp"
	"slices"
)

// anyScratch matches what lies in a folder from newScratch, whichever process made it.
var anyScratch = regexp.MustCompile(`/cordon-run-\d+(/|$)`)

// Changeable reports whether a command in some box of this Spec could change what an absolute
// path names, or a link on the way there. Whatever runs outside a box must not trust such a path.
func (s Spec) Changeable(path string) bool {
	trees := append([]string{s.Workspace.root}, s.Workspace.host.GitDirs...)
	for _, dir := range append([]string{s.Cache}, s.Writable...) {
		if dir != "" {
			trees = append(trees, follow(dir).real)
		}
	}
	r := follow(path)
	// A folder on the way can become a link, and ".." then leads elsewhere. A tree's own top stays where it is.
	steps := append(r.links, r.real)
	for _, dir := range r.left {
		steps = append(steps, filepath.Dir(dir))
	}
	return !filepath.IsAbs(path) || slices.ContainsFunc(steps, func(step string) bool {
		return innermost(step, trees) != "" || anyScratch.MatchString(step)
	})
}
