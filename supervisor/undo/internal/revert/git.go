package revert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// gitPlanner plans what becomes of git's own folders. Objects are put back and never removed.
type gitPlanner struct {
	evidence *evidence
	reader   *gitReader
	repos    *journal.Git
	// present holds the objects that are known to be whole.
	present map[string]bool
	// objects are those that the runs removed or damaged.
	objects []Move
	// removed holds the files outside git's folders that the runs began by removing, as git stash does.
	removed map[string]bool

	// The rest is made afresh each time by inspect.
	items         []*item
	byPath        map[string]*item
	folders       []string
	sortedPacked  map[string][]string
	headConflicts []Conflict
}

// planGit plans the paths in git folders, and returns the others. Call decideGit once those are planned.
func (p *planner) planGit(paths []string, steps map[string][]step) []string {
	reader := newGitReader(p.evidence)
	g := &gitPlanner{evidence: p.evidence, reader: reader, repos: reader.repos, present: map[string]bool{}}
	p.git, g.removed = g, map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		if first := steps[path][0]; !first.InGit() {
			if first.Before.IsFile() && !first.After.Exists {
				g.removed[path] = true
			}
			return false
		}
		switch e, found := g.repos.Find(path); {
		case !found || !g.repos.Owns(path):
		case e.Kind == gitfolder.Object:
			g.planObject(path, steps[path])
		default:
			// An index that passed for newer than it is would hide changes from git.
			g.reader.steps[path], p.Kinds[path] = steps[path], journal.Kind{Built: e.Kind == gitfolder.Index}
		}
		return true
	})
}

func (g *gitPlanner) planObject(path string, history []step) {
	st, _ := g.evidence.standingOfAll(history)
	if len(st.last) == 0 || g.evidence.Verb != Undo || st.last[0].verb != "" || !st.last[0].Before.IsFile() || g.evidence.denial(path) != "" {
		return
	}
	old, now := st.last[0].Before, g.repos.State(path)
	if !now.Exists || now.IsFile() && now.Same(st.last[len(st.last)-1].After) && !now.Same(old) {
		g.objects = append(g.objects, Move{Path: path, from: version{State: now}, to: version{State: old}})
	}
}

func (p *planner) decideGit() {
	p.git.inspect(p.leavesFiles())
	p.Conflicts = append(p.Conflicts, p.git.headConflicts...)
	p.GitChanges, p.GitNotes = p.git.describe()
	p.MovesGit = len(p.git.objects) > 0 || slices.ContainsFunc(p.git.items, (*item).moves)
	if slices.ContainsFunc(p.git.items, func(it *item) bool { return len(it.steps) == 0 }) {
		p.Settled++
	}
}

// leavesFiles reports whether some file is not restored that a stash may hold.
func (p *planner) leavesFiles() bool {
	return slices.ContainsFunc(p.Conflicts, func(c Conflict) bool { return p.git.reader.steps[c.Path] == nil }) ||
		slices.ContainsFunc(p.Left, func(c Conflict) bool { return p.git.removed[c.Path] })
}

// inspect looks at git's folders as they are now, and decides on each item.
func (g *gitPlanner) inspect(filesConflict bool) {
	g.items, g.folders, g.headConflicts = nil, nil, nil
	g.byPath, g.sortedPacked, g.reader.restaged = map[string]*item{}, map[string][]string{}, map[*item][]string{}
	for _, path := range slices.Sorted(maps.Keys(g.reader.steps)) {
		e, _ := g.repos.Find(path)
		if e.Kind == gitfolder.PackedRefs || e.Kind == gitfolder.Cache || e.Kind == gitfolder.Unfinished || !g.repos.State(e.Folder).Mode.IsDir() {
			continue
		}
		if it := g.reader.newItem(e, path, g.reader.steps[path]); it != nil && (e.Kind != gitfolder.Lock || it.want == "") {
			g.items, g.byPath[path], g.folders = append(g.items, it), it, append(g.folders, e.Folder)
		}
	}
	slices.Sort(g.folders)
	g.folders = slices.Compact(g.folders)
	g.decide(filesConflict)
}

// at returns nil for a path that the runs left as it was.
func (g *gitPlanner) at(folder, name string) *item { return g.byPath[folder+"/"+name] }

func (g *gitPlanner) ofKind(folder string, kind gitfolder.Kind) []*item {
	return slices.DeleteFunc(slices.Clone(g.items), func(it *item) bool { return it.Folder != folder || it.Kind != kind })
}

func (g *gitPlanner) packedNames(folder string) []string {
	if _, known := g.sortedPacked[folder]; !known {
		g.sortedPacked[folder] = slices.Sorted(maps.Keys(g.repos.Packed(folder)))
	}
	return g.sortedPacked[folder]
}

func (ev *evidence) denial(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(ev.Project.Root, path)
	}
	if rule, ruled := policy.MatchPath(ev.Rules, ev.Project.Root, path); ruled && rule.Verdict == policy.Deny {
		return fmt.Sprintf("the deny rule %q covers it", rule)
	}
	return ""
}

// gitTries bounds how often git's folders are surveyed again because they changed meanwhile.
// An editor refreshes the index whenever it sees files change, so that is no rare event.
const gitTries = 4

// applyGit comes after the files, so that it knows whether a stash is still needed.
func (p *planner) applyGit(ctx context.Context, restore Restore) error {
	g := p.git
	w := gitWriter{g, func(m Move) error { return p.apply(ctx, m, true, restore) }}
	// The index of a pack must come after the pack.
	for _, m := range slices.Backward(g.objects) {
		if err := w.place(m); err != nil && !errors.Is(err, journal.ErrNoCopy) && !errors.Is(err, sandbox.ErrChanged) {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	restored := len(g.objects)
	g.objects = nil
	filesConflict := p.leavesFiles()
	for try := 1; ; try++ {
		g.inspect(filesConflict)
		changes, notes := g.describe()
		p.GitChanges, p.GitNotes = append(p.GitChanges, without(changes, p.GitChanges)...), notes
		path, err := w.write()
		if changed := errors.Is(err, sandbox.ErrChanged) || errors.Is(err, sandbox.ErrNotEmpty); changed && try < gitTries {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for _, c := range g.headConflicts {
			if !slices.ContainsFunc(p.Conflicts, func(known Conflict) bool { return known.Path == c.Path }) {
				p.Conflicts = append(p.Conflicts, c)
			}
		}
		p.GitChanges = append(p.GitChanges, describeObjects(restored)...)
		return nil
	}
}

// gitWriter gives items their values.
type gitWriter struct {
	*gitPlanner
	move func(Move) error
}

// write makes things before it removes others, so that a kill leaves no name dangling. With an error comes its path.
func (w gitWriter) write() (string, error) {
	var first, removals, last []*item
	for _, it := range w.items {
		switch {
		case !it.moves():
		case it.want == "":
			removals = append(removals, it)
		case w.isBehindRemoval(it):
			last = append(last, it)
		default:
			first = append(first, it)
		}
	}
	// HEAD follows the branch that it names.
	slices.SortStableFunc(first, func(a, b *item) int { return cmp.Compare(rankOf(a), rankOf(b)) })
	slices.Reverse(removals)
	for _, it := range first {
		if err := w.set(it); err != nil {
			return it.path, err
		}
	}
	for _, folder := range w.folders {
		if err := w.unpack(folder, removals); err != nil {
			return folder + "/packed-refs", err
		}
	}
	for _, it := range append(removals, last...) {
		if err := w.set(it); err != nil && (it.now != folderValue || !errors.Is(err, sandbox.ErrNotEmpty)) {
			return it.path, err
		}
	}
	return "", nil
}

func rankOf(it *item) int {
	switch {
	case it.Name == "HEAD":
		return 1
	case it.Kind == gitfolder.Log:
		return 2
	}
	return 0
}

// isBehindRemoval reports whether a folder is in an item's place, or a file in that of one of its folders.
func (w gitWriter) isBehindRemoval(it *item) bool {
	for dir := path.Dir(it.Name); dir != "."; dir = path.Dir(dir) {
		if above := w.at(it.Folder, dir); above != nil && above.now != "" && above.now != folderValue {
			return true
		}
	}
	return it.found.Mode.IsDir()
}

func (w gitWriter) set(it *item) error {
	m := Move{Path: it.path, from: version{State: it.found}}
	switch old := it.copies[it.want]; {
	case it.want == "" && it.found.Mode.IsDir() && it.now != folderValue:
		return nil // The ref was packed, and others lie under its name.
	case it.want == "":
	case it.merged == nil && old.Exists && (it.Kind != gitfolder.Ref || old.IsFile()):
		m.to.State = old
	default:
		text, err := w.reader.contents(it, it.want)
		if err != nil {
			return err
		}
		m.to = fileOf(string(text), cmp.Or(old.Mode.Perm(), w.repos.State(it.Folder).Mode.Perm()&^0o111))
		m.to.Modified = old.Modified
	}
	// Git leaves empty folders among its refs and logs.
	if it.found.Mode.IsDir() && m.to.IsFile() {
		names, err := w.repos.Below(it.path)
		for _, name := range slices.Backward(names) {
			if s := w.repos.State(it.path + name); err == nil && s.Mode.IsDir() {
				err = w.move(Move{Path: it.path + name, from: version{State: s}})
			}
		}
		if err != nil {
			return err
		}
	}
	return w.place(m)
}

// place makes a move, and first the folders that it needs, which git removes once they are empty.
func (w gitWriter) place(m Move) error {
	if dir := path.Dir(m.Path); m.to.Exists && !m.from.Exists && !w.repos.State(dir).Exists {
		e, _ := w.repos.Find(m.Path)
		like := w.repos.State(e.Folder)
		if !like.Exists {
			return sandbox.ErrChanged
		}
		if err := w.place(Move{Path: dir, to: version{State: like}}); err != nil {
			return err
		}
	}
	return w.move(m)
}

// unpack takes the refs that are to go out of a folder's packed-refs, each with the line that says what it peels to.
func (w gitWriter) unpack(folder string, removals []*item) error {
	going := map[string]bool{}
	for _, it := range removals {
		if it.Folder == folder && it.Kind == gitfolder.Ref && w.repos.Packed(folder)[it.Name] != "" {
			going[it.Name] = true
		}
	}
	if len(going) == 0 {
		return nil
	}
	file := folder + "/packed-refs"
	mode, old := w.repos.State(file).Mode, string(w.repos.Read(file))
	var kept strings.Builder
	gone := false
	for line := range strings.Lines(old) {
		if _, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); line[0] != '^' {
			gone = going[name]
		}
		if !gone {
			kept.WriteString(line)
		}
	}
	return w.move(Move{Path: file, from: fileOf(old, mode), to: fileOf(kept.String(), mode)})
}

func fileOf(text string, mode fs.FileMode) (v version) {
	hash := sha256.Sum256([]byte(text))
	v.Exists, v.Mode, v.Size, v.SHA256, v.merged = true, mode, int64(len(text)), hex.EncodeToString(hash[:]), &text
	return v
}
