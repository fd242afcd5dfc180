package revert

import (
	"context"
	"errors"
	"fmt"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/journal"
)

// Restore makes one change in the sandbox, with the errors of sandbox.Box.Restore.
type Restore func(context.Context, sandbox.RestoreOp) error

// Apply makes the plan's moves and returns what came of them, with an error too. A path that
// has changed since the plan was made is left alone, and becomes a conflict.
func (plan Plan) Apply(ctx context.Context, project journal.Project, restore Restore) (Plan, error) {
	p := &planner{Plan: plan, evidence: &evidence{Request: Request{Project: project}}}
	p.Moves, p.GitChanges = nil, nil
	// A kept file that serves two paths, as for hard links, must stay for the second.
	uses := map[string]int{}
	for _, m := range plan.Moves {
		uses[m.to.Kept()]++
	}
	for _, m := range plan.Moves {
		uses[m.to.Kept()]--
		switch err := p.apply(ctx, m, uses[m.to.Kept()] == 0, restore); {
		case err == nil:
			p.Moves = append(p.Moves, m)
		case errors.Is(err, journal.ErrNoCopy) && p.Kinds[m.Path].Output():
			p.conflict(m.Path, journal.ErrNoCopy.Error(), nil)
		case errors.Is(err, sandbox.ErrNotEmpty) && !m.to.Exists:
			p.Kept = append(p.Kept, m.Path)
		case errors.Is(err, sandbox.ErrNotEmpty), errors.Is(err, sandbox.ErrChanged):
			p.conflict(m.Path, "it is open for writing, or changed while the other paths were being restored", nil)
		default:
			return p.Plan, fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	var err error
	if plan.MovesGit {
		err = p.applyGit(ctx, restore)
	}
	return p.Plan, err
}

// apply makes one move. movable means that its copy may leave the store.
func (p *planner) apply(ctx context.Context, m Move, movable bool, restore Restore) error {
	op := sandbox.RestoreOp{Path: m.Path, From: m.from.PathState, To: m.to.PathState}
	// Source must be newer than whatever was built from the run's version, and output no newer than it was.
	if kind := p.Kinds[m.Path]; !kind.Built && m.to.SHA256 != "" {
		op.To.Modified = 0
	}
	// The copy of source stays for the run's diff, unless there is no room for two.
	if movable && (p.Kinds[m.Path].Output() || m.to.SHA256 == "") {
		op.Kept = m.to.Kept()
	}
	err := p.restore(ctx, m, op, restore)
	if errors.Is(err, sandbox.ErrNoSpace) && movable && op.Kept != m.to.Kept() {
		op.Kept = m.to.Kept()
		err = p.restore(ctx, m, op, restore)
	}
	if errors.Is(err, sandbox.ErrNoSpace) && m.from.IsFile() && journal.Free(p.evidence.Project.Root)+blocks(m.from.Size) >= blocks(m.to.Size) {
		op.RemoveFirst = true
		err = p.restore(ctx, m, op, restore)
	}
	return err
}

// blocks rounds a size up to what it takes on most disks.
func blocks(size int64) int64 { return (size + 4095) &^ 4095 }

func (p *planner) restore(ctx context.Context, m Move, op sandbox.RestoreOp, restore Restore) error {
	if m.needsContents() {
		contents, err := p.evidence.open(m.to)
		if err != nil {
			return err
		}
		defer contents.Close()
		op.Content = contents
	}
	return restore(ctx, op)
}
