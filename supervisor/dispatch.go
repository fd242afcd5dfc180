package supervisor

import (
	"context"
	"errors"
	"fmt"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/traces"
)

// dispatch waits for a free slot, so that subagents start in the order of their calls, and spawns one.
// A background subagent does its waiting by itself.
func (r *run) dispatch(ctx context.Context, c *call, spawn func(func() error)) error {
	child, err := r.newChild(c)
	if err != nil {
		c.deny(err.Error())
	}
	if err := r.announce(c); err != nil {
		return err
	}
	if c.decision.Verdict != policy.Allow {
		return r.refuse(c)
	}
	if c.args.Background {
		return r.detach(ctx, c, child)
	}
	seat := r.tree.join(ctx, child.id)
	if !seat.wait() {
		r.tree.leave(seat)
		return r.fail(c, "Not run: it was stopped while it was queued.")
	}
	if err := r.recordDispatch(c, child); err != nil {
		r.tree.leave(seat)
		return err
	}
	spawn(func() error { return r.conclude(c, report(child.agent.Name, r.oversee(child, seat))) })
	return nil
}

func (r *run) recordDispatch(c *call, child *run) error {
	return r.record(traces.Dispatch{Call: c.ID, Child: child.id, Agent: child.agent.Name, Task: child.task, Background: c.args.Background})
}

// oversee runs a child to its end and frees its seat. One that was stopped in the queue only writes its trace.
func (r *run) oversee(child *run, seat *seat) Outcome {
	defer r.tree.leave(seat)
	seat.wait()
	// The child's failure is in its outcome, for the caller to read; it ends nothing else.
	outcome, _ := child.perform(seat.ctx, child.converse)
	if outcome.Status == traces.Stopped && errors.Is(context.Cause(seat.ctx), errStopped) {
		return outcome
	}
	if outcome.Status == traces.Incomplete || len(child.shortfalls) > 0 {
		r.fallShort(fmt.Sprintf("%s run %s fell short: %s", child.agent.Name, child.id, outcome.Reason))
	}
	return outcome
}

// admit finds an agent and counts the dispatch against the task's limit.
func (r *run) admit(name string) (agents.Definition, error) {
	def, err := r.tree.findAgent(name)
	if err == nil && r.tree.dispatches.Add(1) > int64(r.Limits.Dispatches) {
		reason := fmt.Sprintf("reached the limit of %d subagents for one task (--max-dispatches)", r.Limits.Dispatches)
		r.fallShort(reason)
		err = fmt.Errorf("%s; no more can start, so finish with what you have", reason)
	}
	return def, err
}

// newChild fixes the rights and the model of the subagent that a call asks for.
func (r *run) newChild(c *call) (*run, error) {
	def, err := r.admit(c.args.Agent)
	if err != nil {
		return nil, err
	}
	child := &run{
		session: r.session, secrets: r.secrets.Watched(), tree: r.tree, id: newID(), parent: r.id, parentCall: c.ID,
		agent: def, task: c.args.Task, rights: r.childRights(def),
	}
	child.model, child.modelName, err = r.modelFor(def)
	return child, err
}

// report is all that a caller learns of a child: its answer, and why if it is not a whole one.
func report(agent string, outcome Outcome) traces.ToolResult {
	if outcome.Status == traces.Done {
		return traces.ToolResult{Output: outcome.Answer}
	}
	text := fmt.Sprintf("The %s run %s ended with status %s: %s", agent, outcome.Run, outcome.Status, outcome.Reason)
	if outcome.Answer != "" {
		text += "\n\nIts last words, which may not cover the task:\n" + outcome.Answer
	}
	return traces.ToolResult{Output: text, Failed: true}
}
