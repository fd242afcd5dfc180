package revert

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/ignored"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

type shownPath struct {
	name    string
	ignored bool
}

// choose sorts the changed paths into those that a diff shows, and a count of the others by their topmost ignored path.
func (df differ) choose(paths []string, steps map[string][]step, only Selection) (shown []shownPath, hidden map[string]int) {
	git := ignored.New(df.Project.Root, df.Project.Excludes)
	tops, sourceUnder := map[string]string{}, map[string]bool{}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return steps[path][0].InGit() || len(joined(steps[path])) == 0 || len(only.Paths) > 0 && only.covering(path) == ""
	})
	for _, path := range paths {
		if tops[path] = df.ignoredTop(git, steps[path][len(steps[path])-1]); tops[path] == "" {
			shown, sourceUnder[only.covering(path)] = append(shown, shownPath{name: path}), true
		}
	}
	hidden = map[string]int{}
	for _, path := range paths {
		switch named := only.covering(path); {
		case tops[path] == "":
		case only.Ignored, named != "" && named != "." && !sourceUnder[named]:
			shown = append(shown, shownPath{path, true})
		default:
			hidden[tops[path]]++
		}
	}
	return shown, hidden
}

// covering returns the longest of the selection's paths that is or holds one, or "".
func (s Selection) covering(path string) (found string) {
	for _, named := range s.Paths {
		// As in git, a pattern without a folder matches a name at any depth.
		whole, _ := filepath.Match(named, path)
		base, _ := filepath.Match(named, filepath.Base(path))
		matches := whole || base && strings.ContainsAny(named, "*?[")
		if (named == "." || matches || policy.Within(path, named)) && len(named) > len(found) {
			found = named
		}
	}
	return found
}

// ignoredTop goes by today's ignore files, as git status does. Where those have gone with the
// file, as after an undo, it goes by the ones that the run met.
func (df differ) ignoredTop(git *ignored.Tree, last step) string {
	top := git.Top(last.Path, last.Before.Mode.IsDir() || last.After.Mode.IsDir())
	if top == "" && last.Ignored && !(last.After.Exists && df.isStill(last.Path, last.After)) {
		top, _, _ = strings.Cut(last.Path, "/")
	}
	return top
}

// isStill goes by a file's size and time.
func (ev *evidence) isStill(path string, left journal.State) bool {
	now, err := ev.tree.state(path, false)
	return err == nil && now.Same(left)
}
