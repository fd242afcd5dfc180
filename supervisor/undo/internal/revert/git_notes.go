package revert

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// maxNamed bounds each list of git's things in a report.
const maxNamed = 20

// describe says what changes in git's folders, and what stays although the runs changed it.
func (g *gitPlanner) describe() (changes, notes []string) {
	for _, it := range g.items {
		name := nameOf(it.Entry)
		switch {
		case name == "", it.now == folderValue, it.want == folderValue:
		case it.blocked() && !it.quiet:
			notes = append(notes, fmt.Sprintf("%s stays as it is: %s%s", name, it.stays, g.oldValue(it)))
		case !it.moves():
		case it.Kind != gitfolder.Ref || it.Name == stashRef:
			changes = append(changes, name+" is put back")
		case it.want == "":
			changes = append(changes, fmt.Sprintf("%s is removed; it was at %s", name, describeValue(it.now)))
		case it.now == "":
			changes = append(changes, fmt.Sprintf("%s is put back at %s", name, describeValue(it.want)))
		default:
			changes = append(changes, fmt.Sprintf("%s goes from %s to %s", name, describeValue(it.now), describeValue(it.want)))
		}
		if paths := g.reader.restaged[it]; len(paths) > 0 && !it.blocked() {
			notes = append(notes, fmt.Sprintf("%s keeps what has been staged since for %s", name, strings.Join(shorten(paths), ", ")))
		}
	}
	return append(shorten(changes), describeObjects(len(g.objects))...), shorten(notes)
}

func describeObjects(count int) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("objects and packs that the run removed are put back: %d", count)}
}

// shorten drops what is said twice, and what is too much.
func shorten(all []string) (some []string) {
	seen := map[string]bool{}
	for _, text := range all {
		if !seen[text] && len(seen) < maxNamed {
			some = append(some, text)
		}
		seen[text] = true
	}
	if more := len(seen) - len(some); more > 0 {
		some = append(some, fmt.Sprintf("and %d more", more))
	}
	return some
}

// oldValue tells the user enough to put a ref or a stash back by hand.
func (g *gitPlanner) oldValue(it *item) string {
	if log := g.at(it.Folder, "logs/"+stashRef); log != nil && (it == log || it.Name == stashRef) {
		if lost := without(g.reader.idsIn(log, log.want), g.reader.idsIn(log, log.now)); len(lost) > 0 {
			return "; `git stash store ID` brings back " + strings.Join(shorten(lost), ", ")
		}
		return ""
	}
	switch {
	case it.Kind != gitfolder.Ref:
		return ""
	case it.want == "":
		return "; it did not exist before"
	case gitfolder.IsID(it.want):
		return "; it was at " + it.want
	}
	return "; it was at " + describeValue(it.want)
}

// describeValue repeats only what looks like a ref's value, since a run may have written anything there.
func describeValue(value string) string {
	if branch := journal.BranchOf(value); branch != "" {
		return fmt.Sprintf("%.200s", strings.TrimPrefix(branch, "refs/heads/"))
	}
	if gitfolder.IsID(value) {
		return value[:12]
	}
	return "something unreadable"
}

// nameOf returns "" for what git keeps only for itself.
func nameOf(e gitfolder.Entry) (name string) {
	switch {
	case e.Name == stashRef, e.Name == "logs/"+stashRef:
		name = "the stash"
	case e.Kind == gitfolder.Ref:
		name = e.Name
		for prefix, word := range map[string]string{"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/remotes/": "remote branch "} {
			if rest, ok := strings.CutPrefix(e.Name, prefix); ok {
				name = word + rest
			}
		}
	case e.Kind == gitfolder.Index:
		name = "the index"
	case e.Kind == gitfolder.Reftable:
		name = "the table of refs"
	case e.Kind == gitfolder.Progress && e.Name != "AUTO_MERGE":
		name = "the state of a merge, rebase or the like"
	case e.Name == "shallow", e.Name == "info/exclude", e.Name == "info/sparse-checkout", e.Name == "info/attributes":
		name = e.Name
	default:
		return ""
	}
	if own := e.Folder == ".git" || path.IsAbs(e.Folder) && !strings.Contains(e.Folder, "/modules/"); !own {
		name += " in " + e.Folder
	}
	return name
}

// GitChanged names what some runs changed in git's folders.
func GitChanged(project journal.Project, runs []journal.Journal) (names []string) {
	g := newGitReader(&evidence{Request: Request{Project: project, Runs: runs}})
	paths, steps := histories(runs, nil)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !steps[path][0].InGit() }) {
		e, found := g.repos.Find(path)
		if name := nameOf(e); found && name != "" && len(joined(g.byValue(&item{Entry: e, copies: map[string]journal.State{}}, steps[path]))) > 0 {
			names = append(names, name)
		}
	}
	return shorten(names)
}
