package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// Request says what to plan.
type Request struct {
	Project journal.Project
	Verb    Verb
	// Run is the journal to undo or redo, and All holds those written since it began.
	Run journal.Journal
	All []journal.Journal
	// Uncertain counts as the run's whatever a path held when its killed command was found.
	Uncertain bool
	// Rules are the sandbox's. A path that they deny is a conflict, so that it cannot stop an undo halfway.
	Rules []policy.Rule
}

// Conflict is a path that cannot be changed without harm to somebody else's work, or without a guess.
type Conflict struct {
	Path, Reason string
	// Runs are the other runs that changed it, or had it open.
	Runs []string
	// Missing is set, and matches journal.ErrNoCopy, if the cause is a lost copy.
	Missing error
}

// Plan is what an undo or a redo would do.
type Plan struct {
	// Moves are in an order in which they can be made.
	Moves     []Move
	Conflicts []Conflict
	// Kept lists the folders that stay because they hold something else.
	Kept []string
	// Settled counts the paths that were undone already or, for a redo, are not undone.
	Settled int
}

// Move is the change of one path.
type Move struct {
	Path     string
	from, to version
	// others changed the path since the run.
	others []step
}

// Action is create, delete, modify, merge or chmod.
func (m Move) Action() string {
	if m.to.merged != nil {
		return "merge"
	}
	return action(m.from.State, m.to.State)
}

func action(from, to journal.State) string {
	switch {
	case !from.Exists:
		return "create"
	case !to.Exists:
		return "delete"
	case sameContents(from, to):
		return "chmod"
	}
	return "modify"
}

type planner struct {
	Request
	Plan
	tree tree
	// removers holds, once needed, the steps in which other runs removed each folder.
	removers map[string][]step
}

// NewPlan reads only the paths that the run changed, and the folders above them.
func NewPlan(req Request) (Plan, error) {
	root, err := os.OpenRoot(req.Project.Root)
	if err != nil {
		return Plan{}, err
	}
	defer root.Close()
	p := &planner{Request: req, tree: tree{root, map[string]bool{}}}
	paths, steps := histories(req.Run, req.All)
	for _, path := range paths {
		if err := p.planPath(path, p.standingOf(req.Run.Run, steps[path])); err != nil {
			return Plan{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := p.fitFolders(); err != nil {
		return Plan{}, err
	}
	slices.SortFunc(p.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan, nil
}

func (p *planner) planPath(path string, st standing) error {
	if len(joined(st.last)) == 0 {
		return nil
	}
	if st.undone != (p.Verb == Redo) {
		p.Settled++
		return nil
	}
	if rule, ruled := policy.MatchPath(p.Rules, p.Project.Root, filepath.Join(p.Project.Root, path)); ruled && rule.Verdict == policy.Deny {
		p.conflict(path, fmt.Sprintf("the deny rule %q covers it", rule), nil)
		return nil
	}
	if others := st.overlapping(); len(others) > 0 {
		p.conflict(path, "two runs had it open for writing at once", others)
		return nil
	}
	move, err := p.move(path, st)
	reason, clashed := errors.AsType[clash](err)
	switch {
	case clashed:
		p.conflict(path, string(reason), st.later())
	case errors.Is(err, journal.ErrNoCopy):
		p.Conflicts = append(p.Conflicts, Conflict{Path: path, Reason: journal.ErrNoCopy.Error(), Missing: err})
	case err != nil:
		return err
	case !move.from.Same(move.to.State):
		p.Moves = append(p.Moves, move)
	}
	return nil
}

func (p *planner) move(path string, st standing) (m Move, err error) {
	m.Path, m.others = path, st.later()
	if m.from, err = p.tree.observe(path, st.last[len(st.last)-1].After); err != nil {
		return m, err
	}
	if net := joined(st.last); len(net) == 1 && m.from.Same(net[0].Before) {
		m.to = m.from
		return m, nil
	}
	for _, s := range st.last {
		if s.Open {
			return m, clash("the journal does not say how the run left it")
		}
		// A later undo or redo counts only where its result was the one meant, so it leaves no doubt.
		if s.Doubtful && s.Changed() && s.run == p.Run.Run && !p.Uncertain {
			return m, clash("the run was killed with it open, and it may have been edited since; --uncertain undoes it all the same")
		}
	}
	if m.to, err = p.revert(m.from, st.last); err != nil || !m.needsContents() {
		return m, err
	}
	// Opening checks the copy, so that a missing one is found before anything changes.
	contents, err := p.open(m.to)
	if err != nil {
		return m, err
	}
	return m, contents.Close()
}

func (m Move) needsContents() bool {
	return isFile(m.to.State) && !sameContents(m.from.State, m.to.State)
}

func (p *planner) conflict(path, reason string, others []step) {
	p.Conflicts = append(p.Conflicts, Conflict{Path: path, Reason: reason, Runs: runsOf(others)})
}

func runsOf(steps []step) (runs []string) {
	for _, s := range steps {
		runs = append(runs, s.run)
	}
	slices.Sort(runs)
	return slices.Compact(runs)
}
