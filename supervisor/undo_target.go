package supervisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/journal"
	"github.com/cordon/cordon/traces"
)

// target is the run that a diff, an undo or a redo is about.
type target struct {
	traces.Run
	journal journal.Journal
	// notes name the run's effects that its journal does not hold.
	notes []string
}

func (t target) running() bool { return t.Status == traces.Running || t.journal.Running }

func (s *session) findTarget(prefix string) (t target, err error) {
	// A run with a damaged trace is still listed, and its journal may be whole.
	if t.Run, err = runByPrefix(s.Project.Traces().Match(strings.ToLower(prefix)), prefix); err != nil {
		return t, err
	}
	if t.journal, err = s.journals().Read(t.Session, t.ID); err != nil {
		return t, err
	}
	if len(t.journal.Steps) == 0 && !t.running() && tracesChanges(t.Trace) {
		return t, fmt.Errorf("run %s changed files, but its journal is missing from beside %s", t.ID, t.Trace)
	}
	t.notes = leftAlone(t.journal)
	for _, child := range s.Project.Traces().Children(t.Run) {
		if j, err := s.journals().Read(child.Session, child.ID); err != nil || j.Commits || slices.ContainsFunc(j.Steps, journal.Step.Changed) {
			t.notes = append(t.notes, fmt.Sprintf("its subagent %s made changes of its own, which are not included: see `cordon diff %s`", child.Agent, child.ID))
		}
	}
	return t, nil
}

func runByPrefix(runs []traces.Run, prefix string) (traces.Run, error) {
	var found []traces.Run
	for _, run := range runs {
		if prefix != "" && strings.HasPrefix(run.ID, strings.ToLower(prefix)) {
			found = append(found, run)
		}
	}
	switch len(found) {
	case 0:
		return traces.Run{}, usagef("no run of this project has the id %.80q; `cordon runs` lists them", prefix)
	case 1:
		return found[0], nil
	}
	return traces.Run{}, usagef("%q matches %d runs, among them %s and %s; give more of the id", prefix, len(found), found[0].ID, found[1].ID)
}

// tracesChanges tells a lost journal from a run that never needed one.
func tracesChanges(trace string) bool {
	for event, err := range traces.Read(trace) {
		if _, ok := event.Body.(traces.Changes); ok && err == nil {
			return true
		}
	}
	return false
}

func leftAlone(j journal.Journal) []string {
	notes := []string{}
	if j.Commits {
		notes = append(notes, "the run made git commits, which stay: git's own folder is left alone; see `git log`")
	} else if j.Git {
		notes = append(notes, "the run also wrote in git's own folder, which is left alone; see `git status`")
	}
	for _, place := range j.Outside {
		notes = append(notes, fmt.Sprintf("the run also wrote in %s, which is outside the workspace and is left alone", place))
	}
	return notes
}
