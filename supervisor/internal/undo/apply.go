package undo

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
	p := &planner{Request: Request{Project: project}, Plan: plan}
	p.Moves = nil
	for _, m := range plan.Moves {
		switch err := p.apply(ctx, m, restore); {
		case err == nil:
			p.Moves = append(p.Moves, m)
		case errors.Is(err, sandbox.ErrNotEmpty) && !m.to.Exists:
			p.Kept = append(p.Kept, m.Path)
		case errors.Is(err, sandbox.ErrNotEmpty), errors.Is(err, sandbox.ErrChanged):
			p.conflict(m.Path, "it changed while the other paths were being restored", nil)
		default:
			return p.Plan, fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	return p.Plan, nil
}

func (p *planner) apply(ctx context.Context, m Move, restore Restore) error {
	op := sandbox.RestoreOp{Path: m.Path, From: m.from.PathState, To: m.to.PathState}
	if m.needsContents() {
		contents, err := p.open(m.to)
		if err != nil {
			return err
		}
		defer contents.Close()
		op.Content = contents
	}
	return restore(ctx, op)
}
