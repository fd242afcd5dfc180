package revert

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// Request says what to plan.
type Request struct {
	Project journal.Project
	Verb    Verb
	// Runs are the journals to undo or redo together. Since is when the first of them began.
	Runs  []journal.Journal
	Since time.Time
	// Uncertain counts as the run's what somebody else may have changed while it held a path, or after it was killed.
	Uncertain bool
	// Rules are the sandbox's. A path that they deny is a conflict, so that it cannot stop an undo halfway.
	Rules []policy.Rule
	// Whole reports whether a git folder has some objects, and all that they need. Nil takes that for granted.
	Whole func(folder string, ids []string) bool
}

// Conflict is a path that cannot be changed without harm to somebody else's work, or without a guess.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Runs are the other runs that changed it, or had it open. A change made outside Cordon has none.
	Runs []string `json:"runs"`
	// Missing is set, and matches journal.ErrNoCopy, if the cause is a lost copy.
	Missing error `json:"-"`
}

// Plan is what an undo or a redo would do.
type Plan struct {
	// Moves are in an order in which they can be made.
	Moves     []Move
	Conflicts []Conflict
	// Left is like Conflicts for build output, which holds nothing else up.
	Left []Conflict
	// Kinds tells what sort of file each path of the runs is.
	Kinds map[string]journal.Kind
	// Kept lists the folders that stay because they hold something else.
	Kept []string
	// Settled counts the paths that were undone already or, for a redo, are not undone.
	Settled int
	// MovesGit is set if git's own folders change. GitChanges says how, and GitNotes what stays as the runs left it.
	MovesGit             bool
	GitChanges, GitNotes []string
	git                  *gitPlanner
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

// planner makes a Plan, and applies it.
type planner struct {
	Plan
	evidence *evidence
}

// evidence answers what the journals and the workspace say about a path. It changes neither.
type evidence struct {
	Request
	tree tree
	// all holds the journals that bear on the runs.
	all []journal.Journal
	// removers holds, once needed, the steps in which other runs removed each folder.
	removers map[string][]step
	// reversals holds, once needed, the latest note that undid or redid each run.
	reversals map[string]journal.Note
}

// NewPlan reads only the paths that the run changed, and the folders above them.
func NewPlan(req Request) (Plan, error) {
	root, err := os.OpenRoot(req.Project.Root)
	if err != nil {
		return Plan{}, err
	}
	defer root.Close()
	p := &planner{Plan: Plan{Kinds: map[string]journal.Kind{}}, evidence: &evidence{Request: req, tree: tree{root, map[string]bool{}}}}
	if err := p.evidence.gather(); err != nil {
		return Plan{}, fmt.Errorf("nothing was changed, since other runs' changes cannot be told apart: %w", err)
	}
	paths, steps := histories(req.Runs, p.evidence.all)
	for _, path := range p.planGit(paths, steps) {
		if err := p.planPath(path, steps[path]); err != nil {
			return Plan{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := p.fitFolders(); err != nil {
		return Plan{}, err
	}
	p.decideGit()
	slices.SortFunc(p.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan, nil
}

// gather reads the journals that changed the runs' paths or the folders above them, and those that reversed any of these.
func (ev *evidence) gather() (err error) {
	wanted, output := map[string]bool{}, false
	for _, j := range ev.Runs {
		wanted[j.Run] = true
		for _, s := range j.Steps {
			for path := s.Path; !wanted[path] && (!s.InGit() || s.Changed()); path = filepath.Dir(path) {
				wanted[path] = true
			}
			output = output || s.Output()
		}
	}
	if ev.all, err = ev.Project.Related(ev.Since, slices.Collect(maps.Keys(wanted))); err != nil || !output {
		return err
	}
	var runs []string
	for _, j := range ev.all {
		runs = append(runs, j.Run)
	}
	reversals, err := ev.Project.Related(ev.Since, runs)
	ev.all = append(ev.all, slices.DeleteFunc(reversals, func(j journal.Journal) bool { return slices.Contains(runs, j.Run) })...)
	return err
}

func (p *planner) planPath(path string, history []step) error {
	p.evidence.hashLookalikes(path, history)
	st, settled := p.evidence.standingOfAll(history)
	if len(joined(st.last)) == 0 {
		if settled {
			p.Settled++
		}
		p.planTime(path, st.last)
		return nil
	}
	p.Kinds[path] = kindOf(st.last)
	if reason := p.evidence.denial(path); reason != "" {
		p.conflict(path, reason, nil)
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
		p.add(Conflict{Path: path, Reason: journal.ErrNoCopy.Error(), Missing: err})
	case err != nil:
		return err
	case !move.from.Same(move.to.State):
		p.Moves = append(p.Moves, move)
	}
	return nil
}

// hashLookalikes reads the contents where the runs seem to have left a file as they found it, but only its size
// and time say so. Archives often give every version of a file the same time.
func (ev *evidence) hashLookalikes(path string, history []step) {
	var left *journal.State
	for i, s := range slices.Backward(history) {
		if !ev.includes(s.run) {
			continue
		}
		if left == nil {
			left = &history[i].After
		}
		if !left.IsFile() || left.SHA256 != "" && s.Before.SHA256 != "" || !sameContents(*left, s.Before) {
			continue
		}
		if hash := ev.Project.Copies().Hash(s.Before); hash != "" {
			if now, err := ev.tree.state(path, true); err == nil && sameContents(now, *left) {
				left.SHA256, history[i].Before.SHA256 = now.SHA256, hash
			}
		}
	}
}

// planTime gives its old time back to a file that a build tool only touched, such as a makefile's stamp.
// Anybody's later change is newer than the run's work, so it stays.
func (p *planner) planTime(path string, steps []step) {
	if len(steps) == 0 || p.evidence.Verb != Undo || !kindOf(steps).Built {
		return
	}
	old, left := steps[0].Before, steps[len(steps)-1].After
	if p.evidence.denial(path) == "" && left.IsFile() && left.Same(old) && old.Modified != 0 && old.Modified != left.Modified && p.evidence.isStill(path, left) {
		p.Kinds[path] = kindOf(steps)
		p.Moves = append(p.Moves, Move{Path: path, from: version{State: left}, to: version{State: old}})
	}
}

// kindOf counts a path as build output only if every step does.
func kindOf(steps []step) journal.Kind {
	kind := steps[0].Kind
	for _, s := range steps {
		kind = journal.Kind{Ignored: kind.Ignored && s.Ignored, Command: kind.Command && s.Command, Built: kind.Built || s.Built}
	}
	return kind
}

func (p *planner) move(path string, st standing) (m Move, err error) {
	m.Path, m.others = path, st.later()
	left := st.last[len(st.last)-1].After
	// Build output is known by its size and time, so that nothing need read it.
	if m.from, err = p.evidence.tree.observe(path, left, left.SHA256 != "" || !left.IsFile() && !p.Kinds[path].Output()); err != nil {
		return m, err
	}
	if net := joined(st.last); len(net) == 1 && m.from.Same(net[0].Before) {
		m.to = m.from
		return m, nil
	}
	if err := p.evidence.doubt(st.last); err != nil {
		return m, err
	}
	now := m.from
	switch {
	case st.cleared != nil && !now.Exists:
		now = version{State: *st.cleared}
	case p.Kinds[path].Output() && p.evidence.onlyUndoneWork(left, m.others, now.State):
		now = version{State: left}
	}
	if m.to, err = p.evidence.revert(now, st.last); err != nil || !m.needsContents() {
		return m, err
	}
	// Opening checks the copy, so that a missing one is found before anything changes.
	contents, err := p.evidence.open(m.to)
	if err != nil {
		return m, err
	}
	return m, contents.Close()
}

// doubt says why it cannot be told what the steps did, if it cannot.
func (ev *evidence) doubt(steps []step) error {
	for _, s := range steps {
		switch {
		case s.Open:
			return clash("the journal does not say how the run left it")
		// A later undo or redo counts only where its result was the one meant, so it leaves no doubt.
		case !s.Doubtful, !s.Changed(), ev.Uncertain, !ev.includes(s.run):
		case s.Interrupted:
			return clash("the run was killed with it open, and it may have been edited since; --uncertain undoes it all the same")
		default:
			return clash("somebody else changed it while the run had it open; --uncertain undoes both")
		}
	}
	return nil
}

func (ev *evidence) includes(run string) bool {
	return slices.ContainsFunc(ev.Runs, func(j journal.Journal) bool { return j.Run == run })
}

func (m Move) needsContents() bool {
	return m.to.IsFile() && !sameContents(m.from.State, m.to.State)
}

func (p *planner) conflict(path, reason string, others []step) {
	p.add(Conflict{Path: path, Reason: reason, Runs: runsOf(others)})
}

func (plan *Plan) add(c Conflict) {
	if plan.Kinds[c.Path].Output() {
		plan.Left = append(plan.Left, c)
	} else {
		plan.Conflicts = append(plan.Conflicts, c)
	}
}

func runsOf(steps []step) (runs []string) {
	for _, s := range steps {
		runs = append(runs, s.run)
	}
	slices.Sort(runs)
	return slices.Compact(runs)
}
