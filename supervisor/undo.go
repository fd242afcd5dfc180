package supervisor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cordon/cordon/supervisor/internal/undo"
)

// UndoOptions adjusts an undo or a redo.
type UndoOptions struct {
	// DryRun reports what would happen. It changes nothing and starts no run.
	DryRun bool
	// SkipConflicts changes the other paths. Without it, one conflict means that nothing changes.
	SkipConflicts bool
	// Uncertain also takes back what may have been edited after a killed run was last seen alive.
	Uncertain bool
}

// UndoReport is what came of an undo or a redo.
type UndoReport struct {
	// Run is the id of the run whose changes were meant.
	Run string `json:"run"`
	// By is the id of the traced run that did the work. It is empty after a dry run.
	By string `json:"by,omitempty"`
	// Files are the paths that were changed or, in a dry run, would be.
	Files     []UndoneFile `json:"files"`
	Conflicts []Conflict   `json:"conflicts"`
	// Withheld counts the paths that were left only because others conflict.
	Withheld int `json:"withheld"`
	// Notes say what was left alone, and why.
	Notes []string `json:"notes"`
}

// UndoneFile is one path that an undo or a redo changes.
type UndoneFile struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	// Action is create, delete, modify, chmod, or merge where later changes are kept.
	Action string `json:"action"`
}

// Conflict is a path that cannot be changed without harm to other work, or without a guess.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Runs are the ids of the other runs that changed the path. A change made outside Cordon has none.
	Runs []string `json:"runs"`
}

// Undo takes back the changes of the run that an id, or its unique prefix, names, and no other's.
// A conflict is not an error. After an error the report says what was done, and calling Undo
// again goes on from there. An unknown run, or one that is still going, is an ErrUsage.
func (s *Session) Undo(ctx context.Context, run string, opts UndoOptions) (UndoReport, error) {
	return s.shared.reverse(ctx, undo.Undo, run, opts)
}

// Redo puts back what Undo took from a run, in the same way.
func (s *Session) Redo(ctx context.Context, run string, opts UndoOptions) (UndoReport, error) {
	return s.shared.reverse(ctx, undo.Redo, run, opts)
}

// reversal is one undo or redo.
type reversal struct {
	*session
	UndoOptions
	verb   undo.Verb
	target target
	report UndoReport
}

func (s *session) reverse(ctx context.Context, verb undo.Verb, id string, opts UndoOptions) (UndoReport, error) {
	t, err := s.findTarget(id)
	if err != nil {
		return UndoReport{}, err
	}
	if t.running() {
		return UndoReport{}, usagef("run %s is still going; stop it first, then %s it", t.ID, verb)
	}
	v := &reversal{session: s, UndoOptions: opts, verb: verb, target: t}
	v.report = UndoReport{Run: t.ID, Files: []UndoneFile{}, Conflicts: []Conflict{}, Notes: t.notes}
	if !opts.DryRun {
		err = v.perform(ctx)
		if untold := v.tell(); untold != nil {
			v.report.Notes = append(v.report.Notes, "the run's conversation could not be told: "+untold.Error())
		}
		return v.report, err
	}
	plan, err := v.plan()
	if err == nil {
		v.describe(plan)
	}
	return v.report, err
}

// plan returns no moves if a conflict holds them back.
func (v *reversal) plan() (undo.Plan, error) {
	all, err := v.journals().List(v.target.Started)
	if err != nil {
		return undo.Plan{}, fmt.Errorf("nothing was changed, since other runs' changes cannot be told apart: %w", err)
	}
	plan, err := undo.NewPlan(undo.Request{
		Project: v.journals(), Verb: v.verb, Run: v.target.journal, All: all, Uncertain: v.Uncertain, Rules: v.Rules,
	})
	if err == nil && len(plan.Moves)+len(plan.Conflicts) == 0 {
		v.report.Notes = append(v.report.Notes, v.idle(plan))
	}
	if err != nil || v.SkipConflicts || len(plan.Conflicts) == 0 {
		return plan, err
	}
	for _, c := range plan.Conflicts {
		if c.Missing != nil {
			return undo.Plan{}, fmt.Errorf("%s: %w; nothing was changed, and --skip-conflicts does the rest", c.Path, c.Missing)
		}
	}
	v.report.Withheld, plan.Moves, plan.Kept = len(plan.Moves), nil, nil
	return plan, nil
}

func (v *reversal) describe(plan undo.Plan) {
	for _, m := range plan.Moves {
		v.report.Files = append(v.report.Files, UndoneFile{m.Path, m.Action()})
	}
	for _, c := range plan.Conflicts {
		v.report.Conflicts = append(v.report.Conflicts, Conflict{c.Path, c.Reason, append([]string{}, c.Runs...)})
	}
	for _, folder := range plan.Kept {
		v.report.Notes = append(v.report.Notes, fmt.Sprintf("the folder %s stays, because it is not empty", folder))
	}
}

// idle says why a plan has nothing to do.
func (v *reversal) idle(plan undo.Plan) string {
	why := ""
	if plan.Settled > 0 {
		why = map[undo.Verb]string{undo.Undo: "is undone already", undo.Redo: "is not undone"}[v.verb]
	}
	return fmt.Sprintf("nothing to %s: run %s %s", v.verb, v.target.ID, cmp.Or(why, "has no changes in the workspace"))
}
