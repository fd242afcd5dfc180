package revert

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/supervisor/internal/gitindex"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

const (
	stashRef  = "refs/stash"
	pruned    = "what it needs has been pruned since; if a run did that, undo that run first"
	filesStay = "not all of the files that it holds could be restored"
)

// decide blocks each item that would leave a repository broken, or wrong, given the others.
func (g *gitPlanner) decide(filesConflict bool) {
	g.keepPushed()
	g.keepPruned()
	for _, folder := range g.folders {
		g.together(g.ofKind(folder, gitfolder.Reftable))
		g.together(g.stash(folder))
		for _, it := range g.ofKind(folder, gitfolder.Ref) {
			g.keepIfInTheWay(it)
		}
		g.at(folder, "shallow").block("history that was fetched since may depend on it", false)
	}
	for _, folder := range g.folders {
		g.decideHead(folder)
		g.decideTableHead(folder)
	}
	for _, it := range g.items {
		if it.Kind == gitfolder.Ref && it.moves() && it.want == "" && g.staysCheckedOut(it) {
			it.block("it is checked out", false)
		}
	}
	for _, folder := range g.folders {
		g.decideWork(folder, filesConflict)
		filesConflict = filesConflict || g.at(folder, "index").blocked() && !g.at(folder, "index").quiet
	}
	for _, folder := range g.folders {
		if ref, log := g.at(folder, stashRef), g.at(folder, "logs/"+stashRef); filesConflict && g.dropsStash(ref, log) {
			ref.block(filesStay, false)
			log.block(filesStay, ref != nil)
		}
		for _, log := range g.ofKind(folder, gitfolder.Log) {
			name := strings.TrimPrefix(log.Name, "logs/")
			if g.at(folder, name).blocked() || name == "HEAD" && g.branchOf(folder).blocked() {
				log.block(changedSince, true)
			}
		}
	}
}

// together lets some items be reversed only if all of them can be.
func (g *gitPlanner) together(items []*item) {
	if i := slices.IndexFunc(items, (*item).blocked); i >= 0 {
		for _, it := range items {
			it.block(items[i].stays, items[i].quiet)
		}
	}
}

func (g *gitPlanner) stash(folder string) []*item {
	return []*item{g.at(folder, stashRef), g.at(folder, "logs/"+stashRef)}
}

// dropsStash reports whether a stash would go. Its log is the list of them.
func (g *gitPlanner) dropsStash(ref, log *item) bool {
	if log != nil && log.moves() {
		return len(without(g.reader.idsIn(log, log.now), g.reader.idsIn(log, log.want))) > 0
	}
	return log == nil && ref != nil && ref.moves() && ref.now != ""
}

// keepPushed leaves each remote-tracking ref that a push has moved, since the remote stays as it is too.
func (g *gitPlanner) keepPushed() {
	for _, it := range g.items {
		if it.Kind == gitfolder.Ref && strings.HasPrefix(it.Name, "refs/remotes/") &&
			slices.ContainsFunc(g.reader.logged(it.Folder, it.Name), func(line string) bool { return strings.HasSuffix(line, "\tupdate by push") }) {
			it.stays, it.quiet = "the run pushed to it, and a push cannot be taken back", false
		}
	}
}

// logged returns the lines that the runs added to a ref's log.
func (g *gitReader) logged(folder, ref string) (lines []string) {
	for _, s := range g.steps[folder+"/logs/"+ref] {
		if s.verb == "" && g.evidence.includes(s.run) && s.After.IsFile() {
			before, _ := g.evidence.Project.Copies().ReadCopy(s.Before) // A log without a copy tells nothing.
			after, _ := g.evidence.Project.Copies().ReadCopy(s.After)
			lines = append(lines, without(strings.Split(string(after), "\n"), strings.Split(string(before), "\n"))...)
		}
	}
	return lines
}

func without(all, unwanted []string) []string {
	known := make(map[string]bool, len(unwanted))
	for _, text := range unwanted {
		known[text] = true
	}
	return slices.DeleteFunc(all, func(text string) bool { return known[text] })
}

// keepPruned leaves whatever would come to name an object that has gone.
func (g *gitPlanner) keepPruned() {
	if g.evidence.Whole == nil || len(g.objects) > 0 {
		return // applyGit asks, once those are back.
	}
	for _, folder := range g.folders {
		var needy []*item
		needs := map[*item][]string{}
		for _, it := range g.items {
			if it.Folder == folder && it.moves() {
				if needs[it] = without(g.reader.idsIn(it, it.want), g.reader.idsIn(it, it.now)); len(needs[it]) > 0 {
					needy = append(needy, it)
				}
			}
		}
		g.blockIncomplete(folder, needy, needs)
	}
}

// blockIncomplete halves the items until it has found those that lack something. A repository
// that git cannot open even now has nothing to lose by getting its old state back.
func (g *gitPlanner) blockIncomplete(folder string, items []*item, needs map[*item][]string) {
	var ids []string
	for _, it := range items {
		ids = append(ids, needs[it]...)
	}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return g.present[folder+" "+id] }); len(ids) == 0 {
		return
	}
	switch {
	case g.evidence.Whole(folder, ids), !g.evidence.Whole(folder, nil):
		for _, id := range ids {
			g.present[folder+" "+id] = true
		}
	case len(items) == 1:
		items[0].block(pruned, false)
	default:
		g.blockIncomplete(folder, items[:len(items)/2], needs)
		g.blockIncomplete(folder, items[len(items)/2:], needs)
	}
}

// idsIn returns the objects that an item names when it has a value.
func (g *gitReader) idsIn(it *item, value string) (ids []string) {
	const submodule, skipWorktree = 0o160000, 0x4000 << 16
	data, _ := g.contents(it, value) // An item that lacks its copy is blocked.
	switch {
	case it.Kind == gitfolder.Ref:
		ids = []string{value}
	case it.Kind == gitfolder.Index:
		entries, _ := gitindex.Parse(data)
		for _, e := range entries {
			// A partial clone need not have what is not checked out.
			if e.Mode != submodule && e.Flags&skipWorktree == 0 {
				ids = append(ids, hex.EncodeToString([]byte(e.ID)))
			}
		}
	case it.Kind == gitfolder.Log:
		for line := range strings.Lines(string(data)) {
			if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
				ids = append(ids, fields[1])
			}
		}
	case it.Kind == gitfolder.Progress && slices.Contains([]string{"MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "orig-head", "autostash"}, path.Base(it.Name)):
		ids = strings.Fields(string(data))
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !gitfolder.IsID(id) || strings.Trim(id, "0") == "" })
}

// keepIfInTheWay leaves out a ref that cannot exist beside a newer one, as a cannot beside a/b.
func (g *gitPlanner) keepIfInTheWay(it *item) {
	if !it.moves() || it.now != "" {
		return
	}
	var others []string
	for name := path.Dir(it.Name); strings.Count(name, "/") > 1; name = path.Dir(name) {
		others = append(others, name)
	}
	below, _ := g.repos.Below(it.path) // Restoring it finds what cannot be listed.
	for _, rest := range below {
		others = append(others, it.Name+rest)
	}
	packed := g.packedNames(it.Folder)
	for i, _ := slices.BinarySearch(packed, it.Name+"/"); i < len(packed) && strings.HasPrefix(packed[i], it.Name+"/"); i++ {
		others = append(others, packed[i])
	}
	if i := slices.IndexFunc(others, func(name string) bool { return g.final(it.Folder, name) != "" }); i >= 0 {
		it.block(others[i]+" has taken its name", false)
	}
}

// final returns the value that a ref will have.
func (g *gitPlanner) final(folder, name string) string {
	if it := g.at(folder, name); it.reversed() {
		return it.want
	}
	return g.repos.Ref(folder, name)
}

// branchOf returns the item of the branch that will be checked out, or nil.
func (g *gitPlanner) branchOf(folder string) *item {
	return g.at(gitfolder.Common(folder), journal.BranchOf(g.final(folder, "HEAD")))
}

// isAt reports whether what a HEAD names is at a commit, apart from what the runs did to it.
func (g *gitPlanner) isAt(folder, head, commit string) bool {
	common, branch := gitfolder.Common(folder), journal.BranchOf(head)
	if it := g.at(common, branch); it != nil {
		return it.reversed()
	}
	return branch == "" || g.repos.Ref(common, branch) == commit
}

// decideHead moves HEAD only between the commits that the runs moved it between, since the files are taken back as theirs.
func (g *gitPlanner) decideHead(folder string) {
	head := g.at(folder, "HEAD")
	if head == nil || len(head.steps) == 0 || head.now == head.want {
		return
	}
	found, left := head.steps[0].Before, head.steps[len(head.steps)-1].After
	switch {
	case !gitfolder.IsID(head.now) && journal.BranchOf(head.now) == "": // Anything is better than a HEAD that git cannot read.
	case !g.isAt(folder, head.now, left.Commit):
		head.block(describeValue(head.now)+" has changed since", false)
	case !g.isAt(folder, head.want, found.Commit):
		head.block(describeValue(head.want)+" has changed since", false)
	}
	if head.blocked() && g.reader.switched(folder, found.Target, left.Target) {
		g.headConflicts = append(g.headConflicts, Conflict{Path: head.path, Reason: "the switch from " + describeValue(found.Target) + " to " +
			describeValue(left.Target) + " cannot be taken back, so the files would be those of the wrong branch: " + head.stays})
		head.quiet = true
	}
}

// decideTableHead is decideHead for reftable, where HEAD goes back only with all other refs.
func (g *gitPlanner) decideTableHead(folder string) {
	list := g.at(folder, "reftable/tables.list")
	if !list.blocked() || len(list.steps) == 0 {
		return
	}
	// Tables are named in the order of their age. A new one repeats HEAD only if it changed or was in one that has gone.
	var found, left string
	for _, table := range g.ofKind(folder, gitfolder.Reftable) {
		if len(table.steps) > 0 {
			before, _ := g.reader.contents(table, table.steps[0].Before.Target) // Without a copy it counts as a switch.
			after, _ := g.reader.contents(table, table.steps[len(table.steps)-1].After.Target)
			found, left = cmp.Or(headIn(before), found), cmp.Or(headIn(after), left)
		}
	}
	if found != left {
		g.headConflicts = append(g.headConflicts, Conflict{
			Path: list.path, Reason: "the switch of branches cannot be taken back, so the files would be those of the wrong one: " + list.stays,
		})
	}
}

// headIn returns what a reftable says of HEAD, or "". Its record is an empty prefix, the name's length with the kind
// of value, the name, a number, and then an id or a ref's name with its length.
func headIn(table []byte) string {
	const shortestID = 20
	for _, kind := range []string{"\x23", "\x21"} {
		_, rest, _ := bytes.Cut(table, []byte("\x00"+kind+"HEAD"))
		_, size := binary.Uvarint(rest)
		switch rest = rest[max(size, 0):]; {
		case len(rest) < shortestID:
		case kind == "\x21":
			return string(rest[:shortestID])
		default:
			return string(rest[:min(len(rest), int(rest[0])+1)])
		}
	}
	return ""
}

// switched reports whether a change of HEAD went to other work, and not just to a new name for the same.
func (g *gitReader) switched(folder, from, to string) bool {
	if g.evidence.Verb == Redo {
		to = from
	}
	made := g.steps[gitfolder.Common(folder)+"/"+journal.BranchOf(to)]
	first := slices.IndexFunc(made, func(s step) bool { return g.evidence.includes(s.run) })
	return first < 0 || made[first].Before.IsFile() || made[first].Before.Commit != "" ||
		slices.ContainsFunc(g.logged(folder, "HEAD"), func(line string) bool {
			fields := strings.SplitN(line, " ", 3)
			return strings.Contains(line, "\tcheckout: moving") && len(fields) == 3 && fields[0] != fields[1]
		})
}

// staysCheckedOut reports whether some worktree will be on a branch. That of a first commit is not, if nobody has used it since.
func (g *gitPlanner) staysCheckedOut(branch *item) bool {
	folders := []string{branch.Folder}
	names, _ := g.repos.Below(branch.Folder + "/worktrees") // Without a listing, git finds none either.
	for _, name := range names {
		if strings.Count(name, "/") == 1 {
			folders = append(folders, branch.Folder+"/worktrees"+name)
		}
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		return journal.BranchOf(g.final(folder, "HEAD")) == branch.Name && (g.at(folder, "HEAD").blocked() || !g.at(folder, "logs/HEAD").reversed())
	})
}

// startingPoint returns a state that names the branch and commit for which an index's old value was made. Runs that
// left a branch and came back may first have changed the index while they were away.
func (g *gitPlanner) startingPoint(folder string, index *item) journal.State {
	moves := g.reader.steps[folder+"/HEAD"]
	first := slices.IndexFunc(moves, func(s step) bool { return g.evidence.includes(s.run) })
	if first >= 0 && index.steps[0].verb == "" {
		return moves[first].Before
	}
	return index.steps[0].Before
}

// decideWork handles the index and what is in progress, which make sense only on the commit that they were made for.
func (g *gitPlanner) decideWork(folder string, filesConflict bool) {
	index, progress := g.at(folder, "index"), g.ofKind(folder, gitfolder.Progress)
	head, branch := g.at(folder, "HEAD"), g.branchOf(folder)
	moved := head.blocked() || branch.blocked() || slices.ContainsFunc(g.ofKind(gitfolder.Common(folder), gitfolder.Reftable), (*item).blocked)
	if !moved && head == nil && index != nil && len(index.steps) > 0 {
		was, now := g.startingPoint(folder, index), g.final(folder, "HEAD")
		moved = (was.Branch != "" || was.Commit != "") && (was.Branch != journal.BranchOf(now) || !g.isAt(folder, now, was.Commit) || was.Branch == "" && now != was.Commit)
	}
	for _, it := range append(progress, index) {
		if moved {
			it.block("HEAD has moved since", false)
		}
	}
	for _, it := range progress {
		if filesConflict && strings.HasSuffix(strings.ToLower(it.Name), "autostash") && it.now != "" {
			it.block(filesStay, false)
		}
		if index.blocked() {
			it.block(index.stays, index.quiet)
		}
	}
	g.together(progress)
}
