package revert

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/supervisor/internal/gitindex"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// item is one path of a git folder that the runs changed. Git writes the same thing in many ways, so an
// item is judged by its value: a ref's text whether loose or packed, a hash of an index's entries, or of
// any other file's contents. The value of nothing is "".
type item struct {
	gitfolder.Entry
	path string
	// steps are those to reverse, joined. They are empty if the item has been reversed already.
	steps []step
	// copies maps each value in the item's history to a state that has it.
	copies map[string]journal.State

	// found is what lies at the path, and now its value. want is the value that reversing the steps gives.
	found     journal.State
	now, want string
	// merged is set for an index that others have changed too, and for a log that git has tidied.
	merged *string
	// stays says why the item cannot get that value, and quiet that this is not worth a note.
	stays string
	quiet bool
}

const (
	folderValue  = "folder"
	changedSince = "it has changed since"
)

// moves reports whether the item is to be changed.
func (it *item) moves() bool { return it.stays == "" && it.now != it.want }

// blocked reports whether the item is left with another value than it should have. Nil is not.
func (it *item) blocked() bool { return it != nil && it.stays != "" }

// reversed reports whether the runs changed the item, and it gets its old value or has it.
func (it *item) reversed() bool { return it != nil && it.stays == "" }

// block keeps an item as it is, if it was to be changed.
func (it *item) block(why string, quiet bool) {
	if it != nil && it.moves() {
		it.stays, it.quiet = why, quiet
	}
}

// gitReader turns the history of a path in a git folder into an item: what it meant to git before the runs, and now.
type gitReader struct {
	evidence *evidence
	repos    *journal.Git
	// steps holds the history of each path in a git folder that the runs changed.
	steps map[string][]step
	// values maps the hashes of files to their values.
	values map[string]string
	// restaged is made afresh with the items.
	restaged map[*item][]string
}

func newGitReader(ev *evidence) *gitReader {
	return &gitReader{evidence: ev, repos: ev.Project.Git(), steps: map[string][]step{}, values: map[string]string{}}
}

// newItem returns nil if the runs have left a path as it was, in all that matters to git.
func (g *gitReader) newItem(e gitfolder.Entry, path string, raw []step) *item {
	it := &item{Entry: e, path: path, copies: map[string]journal.State{}}
	history := g.byValue(it, raw)
	st, settled := g.evidence.standingOfAll(history)
	if it.steps = joined(st.last); len(it.steps) == 0 && !settled {
		return nil
	}
	it.found = g.repos.State(path)
	if it.now = g.valueOf(it, it.found, func() ([]byte, error) { return g.repos.Read(path), nil }); e.Kind == gitfolder.Ref {
		it.now = g.repos.Ref(e.Folder, e.Name)
	}
	if len(it.steps) == 0 {
		return g.settle(it, history)
	}
	it.want = it.steps[0].Before.Target
	result, err := g.evidence.revert(version{State: asLink(it.found, it.now)}, it.steps)
	switch doubt := g.evidence.doubt(st.last); {
	case it.now == it.want:
	case len(st.overlapping()) > 0:
		it.stays = "another run changed it at the same time"
	case doubt != nil:
		it.stays = doubt.Error()
	case err == nil:
		it.want = result.Target
	case e.Kind == gitfolder.Index:
		g.mergeIndex(it)
	case e.Kind == gitfolder.Log && len(it.steps) == 1:
		g.allowForExpiry(it)
	default:
		it.stays = changedSince
	}
	if it.moves() {
		it.stays = cmp.Or(g.evidence.denial(path), g.lacking(it))
	}
	return it
}

// settle handles an item that an earlier undo or redo has reversed, or had no need to. It is never changed again, but others depend on it.
func (g *gitReader) settle(it *item, history []step) *item {
	for _, s := range history {
		if s.verb != "" || g.evidence.includes(s.run) {
			it.want = s.After.Target
		}
	}
	if it.now != it.want {
		it.stays, it.quiet = changedSince, true
	}
	return it
}

// byValue turns each state into a link to its value, since links are compared by their text and never merged.
// Of the steps of unrelated runs only the times matter.
func (g *gitReader) byValue(it *item, raw []step) (history []step) {
	for _, s := range raw {
		if !s.Changed() {
			continue
		}
		if s.verb != "" || g.evidence.includes(s.run) {
			for _, state := range []*journal.State{&s.Before, &s.After} {
				value := g.valueOf(it, *state, func() ([]byte, error) { return g.evidence.Project.Copies().ReadCopy(*state) })
				it.copies[value], *state = *state, asLink(*state, value)
			}
		}
		if s.Open || s.Before.Target != s.After.Target || s.verb == "" && !g.evidence.includes(s.run) {
			history = append(history, s)
		}
	}
	return history
}

func asLink(s journal.State, value string) (link journal.State) {
	if link.Branch, link.Commit = s.Branch, s.Commit; value != "" {
		link.Exists, link.Mode, link.Target = true, fs.ModeSymlink, value
	}
	return link
}

func (g *gitReader) valueOf(it *item, s journal.State, contents func() ([]byte, error)) string {
	switch {
	case it.Kind == gitfolder.Ref && !s.IsFile():
		return s.Commit
	case !s.Exists, it.Kind == gitfolder.Log && !s.IsFile():
		return ""
	case s.Mode.IsDir():
		return folderValue
	case it.Kind == gitfolder.Lock:
		return fmt.Sprint(s.Size, s.Modified)
	case it.Kind != gitfolder.Ref && it.Kind != gitfolder.Index:
	case g.values[s.SHA256] != "":
		return g.values[s.SHA256]
	default:
		if data, err := contents(); err == nil && s.SHA256 != "" {
			g.values[s.SHA256] = meaning(it.Kind, data)
			return g.values[s.SHA256]
		}
	}
	return "file " + s.SHA256
}

func meaning(kind gitfolder.Kind, data []byte) string {
	if kind == gitfolder.Ref {
		return strings.TrimSpace(string(data))
	}
	sum := sha256.New()
	entries, err := gitindex.Parse(data)
	if err != nil {
		sum.Write(data)
	}
	for _, e := range entries {
		fmt.Fprintf(sum, "%s\x00%s %d %d\n", e.Path, e.ID, e.Mode, e.Flags)
	}
	return fmt.Sprintf("entries %x", sum.Sum(nil))
}

// contents returns those of a file that has a value, and nothing for anything else.
func (g *gitReader) contents(it *item, value string) ([]byte, error) {
	switch s := it.copies[value]; {
	case value == "", value == folderValue:
		return nil, nil
	case value == it.now:
		return g.repos.Read(it.path), nil
	case value == it.want && it.merged != nil:
		return []byte(*it.merged), nil
	case it.Kind == gitfolder.Ref && !strings.HasPrefix(value, "file "):
		return []byte(value + "\n"), nil
	default:
		return g.evidence.Project.Copies().ReadCopy(s)
	}
}

// lacking says why the wanted contents cannot be had, if they cannot.
func (g *gitReader) lacking(it *item) string {
	if _, err := g.contents(it, it.want); err != nil {
		return journal.ErrNoCopy.Error()
	}
	return ""
}

// allowForExpiry reverses a log that git gc has only rewritten, which drops old entries. Those stay out.
func (g *gitReader) allowForExpiry(it *item) {
	left, errLeft := g.contents(it, it.steps[0].After.Target)
	found, errFound := g.contents(it, it.want)
	now := g.repos.Read(it.path)
	expired := without(entriesOf(left), entriesOf(now))
	if errors.Join(errLeft, errFound) != nil || len(without(entriesOf(now), entriesOf(left))) > 0 || it.Name == "logs/"+stashRef && len(expired) > 0 {
		it.stays = changedSince
		return
	}
	if len(expired) > 0 && it.want != "" {
		old, text := it.copies[it.want], strings.Join(without(entriesOf(found), expired), "")
		it.want, it.merged = "file "+fileOf(text, 0).SHA256, &text
		it.copies[it.want] = old
	}
}

// entriesOf returns a log's lines. Git writes one without a message in two ways.
func entriesOf(log []byte) []string {
	return slices.Collect(strings.Lines(strings.ReplaceAll(string(log), "\t\n", "\n")))
}

// mergeIndex takes the runs' entries out of an index in which others have staged something since.
func (g *gitReader) mergeIndex(it *item) {
	index := g.repos.Read(it.path)
	var clashes []string
	for _, s := range slices.Backward(it.steps) {
		left, errLeft := g.contents(it, s.After.Target)
		found, errFound := g.contents(it, s.Before.Target)
		merged, more, err := gitindex.Merge(left, found, index)
		if errors.Join(errLeft, errFound, err) != nil || len(index) == 0 {
			it.stays = changedSince
			return
		}
		index, clashes = merged, append(clashes, more...)
	}
	// With the older time, git doubts every entry that either index made it doubt.
	old := it.copies[it.want]
	it.want, it.merged = meaning(it.Kind, index), new(string(index))
	old.Mode, old.Modified = it.found.Mode, min(cmp.Or(old.Modified, it.found.Modified), it.found.Modified)
	it.copies[it.want], g.restaged[it] = old, clashes
}
