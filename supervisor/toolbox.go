package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/supervisor/model"
)

// Toolbox is the shell and file tools of one run, for an agent that is not Cordon's.
type Toolbox struct {
	r *run
	// life ends with the run, and end gives it the cause of a failure.
	life context.Context
	end  context.CancelCauseFunc
	// turn holds a token while a call is served.
	turn  chan struct{}
	calls int
}

// Lend gives use a Toolbox, as one traced run of the agent "mcp" that lasts until use returns.
// Its tools are read-only unless write is set. Nothing pauses, and the profile and rules hold.
// The context that use gets ends if the sandbox or the trace fails.
func (s *Session) Lend(ctx context.Context, write bool, use func(context.Context, *Toolbox) error) (Outcome, error) {
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	def := agents.Definition{Name: "mcp", Tools: policy.Tools{"read_file", "list_dir", "list_tree", "glob", "grep", tools.Shell}}
	if write {
		def.Tools = append(def.Tools, "write_file", "edit_file", "shell_bg", "shell_read", tools.ShellKill)
	}
	r := s.shared.rootWith(setup{mode: policy.ModeAuto}, def, "serve tools to an MCP client")
	if write && r.rights.Tools.Tier() != policy.Full {
		return Outcome{}, usagef("--write: the profile %s allows no changes", r.Profile)
	}
	return r.perform(ctx, func(ctx context.Context) error {
		t := &Toolbox{r: r, turn: make(chan struct{}, 1)}
		t.life, t.end = context.WithCancelCause(ctx)
		defer func() {
			t.end(nil)
			t.turn <- struct{}{} // No call may outlast the trace.
		}()
		err := use(t.life, t)
		return cmp.Or(context.Cause(t.life), err)
	})
}

// Tools describes what Call takes.
func (t *Toolbox) Tools() []model.Tool { return tools.Offer(t.r.rights.Tools, nil) }

// Call carries out one call, whose arguments are JSON. Concurrent calls take turns, and
// cancelling ctx ends this one alone. A refusal is a result, not an error.
func (t *Toolbox) Call(ctx context.Context, tool, arguments string) (model.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.life, func() { cancel(context.Cause(t.life)) })()
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return model.Result{}, ctx.Err()
	}
	if tool == "shell_bg" || t.life.Err() != nil {
		ctx = t.life // A background command outlasts its call.
	}
	t.calls++
	c := t.examine(model.Call{ID: fmt.Sprintf("call%d", t.calls), Name: tool, Arguments: arguments})
	err := contain(ctx, func(ctx context.Context) error { return t.r.begin(ctx, &c, nil) })
	if err != nil && !errors.Is(err, ctx.Err()) {
		t.end(err)
	}
	return c.result, t.r.secrets.Error(err)
}

// examine leaves a read-only run's commands to the kernel, as Exec does: there is no approval for the classifier to save.
func (t *Toolbox) examine(asked model.Call) call {
	c := t.r.examine(asked, 0)
	if c.class == policy.Write && !c.args.Write && t.r.rights.Tools.Tier() == policy.ReadOnly {
		c.class = policy.Unknown
		c.decision = t.r.decide(&c, false)
	}
	return c
}
