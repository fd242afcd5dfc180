package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/journal"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// lockRetry is how often an undo looks whether the one before it has ended.
const lockRetry = 20 * time.Millisecond

// perform does the work as a run of its own, so that it is confined, traced and journalled.
func (v *reversal) perform(ctx context.Context) error {
	defer v.events.flush(context.WithoutCancel(ctx))
	lock, err := v.lockUndo(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	name := string(v.verb)
	r := v.newRoot(agents.Definition{Name: name, Tools: policy.TierTools(policy.Full)}, name+" "+v.target.ID)
	r.modelName, v.report.By = "", r.id
	// Profiles and modes bind models. The rules on paths hold here too.
	r.rights = policy.Rights{Tools: r.agent.Tools, Rules: v.Rules}
	outcome, err := r.perform(ctx, func(ctx context.Context) error { return v.work(ctx, r) })
	if outcome.Status == traces.Stopped {
		return cmp.Or(err, ctx.Err())
	}
	return err
}

// lockUndo makes the project's undos take turns, so that two cannot both plan to take back one change.
func (s *session) lockUndo(ctx context.Context) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(s.Project.Dir, "undo.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	for err == nil {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return lock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			time.Sleep(lockRetry)
			err = ctx.Err()
		}
	}
	_ = lock.Close() // It holds nothing, and may be nil.
	return nil, err
}

func (v *reversal) work(ctx context.Context, r *run) error {
	arguments, _ := json.Marshal(struct { // Strings and booleans always marshal.
		Run           string `json:"run"`
		All           bool   `json:"all,omitempty"`
		SkipConflicts bool   `json:"skip_conflicts,omitempty"`
		Uncertain     bool   `json:"uncertain,omitempty"`
	}{v.target.ID, v.All, v.SkipConflicts, v.Uncertain})
	c := &call{
		Call:     model.Call{ID: r.agent.Name, Name: r.agent.Name, Arguments: string(arguments)},
		decision: policy.Decision{Verdict: policy.Allow, Write: true, Approved: true, Reason: "the user's own command"},
	}
	if err := r.announce(c); err != nil {
		return err
	}
	err := v.restore(ctx, r, c.ID)
	result := traces.ToolResult{Failed: err != nil || len(v.report.Conflicts) > 0}
	for _, f := range v.report.Files {
		result.Changed = append(result.Changed, f.Path)
	}
	lines := []string{fmt.Sprintf("paths changed: %d", len(result.Changed))}
	for _, conflict := range v.report.Conflicts {
		lines = append(lines, strings.Join(append([]string{"conflict: " + conflict.Path, conflict.Reason}, conflict.Runs...), ": "))
		r.fallShort("some paths conflict")
	}
	result.Output = strings.Join(append(lines, v.report.Notes...), "\n")
	return cmp.Or(err, r.conclude(c, result))
}

func (v *reversal) restore(ctx context.Context, r *run, callID string) error {
	// Any restore first clears what a killed one left behind, which the plan must not see. This one asks for no change.
	if err := r.box.Restore(ctx, sandbox.RestoreOp{ID: callID, Path: filepath.Join(r.id, "nothing")}); err != nil {
		return err
	}
	v.whole = func(folder string, ids []string) bool { return r.hasObjects(ctx, callID, folder, ids) }
	plan, err := v.plan()
	if err != nil {
		return err
	}
	r.journal.Reverse(plan.Kinds, v.diskFull)
	for _, t := range v.targets {
		if (len(plan.Moves)+len(plan.Left) > 0 || plan.MovesGit) && len(t.journal.Steps) > 0 {
			err = cmp.Or(err, r.journal.Note(string(v.verb), t.ID))
		}
	}
	if err != nil {
		return err
	}
	plan, err = plan.Apply(ctx, v.journals(), func(ctx context.Context, op sandbox.RestoreOp) error {
		op.ID = callID
		return r.box.Restore(ctx, op)
	})
	v.describe(plan)
	if err != nil {
		err = fmt.Errorf("%w; the same %s goes on from there", err, v.verb)
	}
	steps, unrecorded := r.journal.End(callID)
	if slices.ContainsFunc(steps, func(s journal.Step) bool { return s.Changed() && s.Before.Unstored != "" }) {
		v.report.Notes = append(v.report.Notes, fmt.Sprintf("there was no room to keep all that this %s replaced, so not all of it can be reversed", v.verb))
	}
	return cmp.Or(err, unrecorded, r.traceChanges(callID, steps))
}
