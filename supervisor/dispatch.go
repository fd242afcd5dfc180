package supervisor

import (
	"context"
	"fmt"
	"slices"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/traces"
)

// dispatch waits for a free slot, so that subagents start in the order of their calls, and spawns one.
func (r *run) dispatch(ctx context.Context, c *call, spawn func(func() error)) error {
	def, err := r.admit(c.args.Agent)
	if err != nil {
		c.deny(err.Error())
	}
	if err := r.announce(c); err != nil {
		return err
	}
	if c.decision.Verdict != policy.Allow {
		return r.refuse(c)
	}
	if !r.tree.acquire(ctx) {
		return r.fail(c, "Not run: the task ended while this subagent was queued.")
	}
	child := r.newChild(def, c)
	if err := r.record(traces.Dispatch{Call: c.ID, Child: child.id, Agent: def.Name, Task: child.task}); err != nil {
		r.tree.release()
		return err
	}
	spawn(func() error {
		defer r.tree.release()
		// The child's failure is in its outcome, for the caller to read; it ends nothing else.
		outcome, _ := child.perform(ctx, child.converse)
		if outcome.Status == traces.Incomplete || len(child.shortfalls) > 0 {
			r.fallShort(fmt.Sprintf("%s run %s fell short: %s", def.Name, child.id, outcome.Reason))
		}
		return r.conclude(c, report(def.Name, outcome))
	})
	return nil
}

// admit finds an agent and counts the dispatch against the task's limit.
func (r *run) admit(name string) (agents.Definition, error) {
	def, err := r.findAgent(name)
	if err == nil && r.tree.dispatches.Add(1) > int64(r.Limits.Dispatches) {
		reason := fmt.Sprintf("reached the limit of %d subagents for one task (--max-dispatches)", r.Limits.Dispatches)
		r.fallShort(reason)
		err = fmt.Errorf("%s; no more can start, so finish with what you have", reason)
	}
	return def, err
}

// newChild fixes a child's rights: what its definition and its parent both have, and never delegation.
func (r *run) newChild(def agents.Definition, c *call) *run {
	rights := r.rights
	rights.Tools = slices.DeleteFunc(slices.Clone(def.Tools.Intersect(r.rights.Tools)),
		func(tool string) bool { return tool == policy.RunAgent })
	return &run{
		session: r.session, tree: r.tree, id: newID(), parent: r.id, parentCall: c.ID,
		agent: def, task: c.args.Task, rights: rights, modelName: r.modelName,
	}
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

// acquire reports false, holding nothing, if ctx ends first.
func (t *tree) acquire(ctx context.Context) bool {
	select {
	case t.slots <- struct{}{}:
		if ctx.Err() == nil {
			return true
		}
		t.release()
	case <-ctx.Done():
	}
	return false
}

func (t *tree) release() { <-t.slots }
