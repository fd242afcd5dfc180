package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
		SkipConflicts bool   `json:"skip_conflicts,omitempty"`
		Uncertain     bool   `json:"uncertain,omitempty"`
	}{v.target.ID, v.SkipConflicts, v.Uncertain})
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
	plan, err := v.plan()
	if err == nil && len(plan.Moves) > 0 {
		err = r.journal.Note(string(v.verb), v.target.ID)
	}
	if err != nil {
		return err
	}
	var steps []journal.Step
	plan, err = plan.Apply(ctx, v.journals(), func(ctx context.Context, op sandbox.RestoreOp) error {
		op.ID = callID
		err := r.box.Restore(ctx, op)
		// Closed at once, so that an edit made a moment later is not taken for the undo's.
		ended, endErr := r.journal.End(callID)
		steps = append(steps, ended...)
		return cmp.Or(endErr, err)
	})
	v.describe(plan)
	if err != nil {
		err = fmt.Errorf("%w; `cordon %s %s` goes on from there", err, v.verb, v.target.ID)
	}
	return cmp.Or(err, r.traceChanges(callID, steps))
}
