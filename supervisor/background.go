package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

// detached is a background subagent, as its caller sees it.
type detached struct {
	id, agent string
	// outcome may be read once done is closed.
	done      chan struct{}
	outcome   Outcome
	delivered bool
}

// background carries out a call that starts, reads or ends background work.
func (r *run) background(ctx context.Context, c *call) error {
	switch c.Name {
	case tools.ShellBackground:
		return r.startJob(ctx, c)
	case policy.WaitAgent:
		return r.waitAgent(ctx, c)
	case policy.StopAgent:
		return r.stopAgent(c)
	default:
		return r.readJob(ctx, c)
	}
}

// detach starts a child that outlasts its call.
func (r *run) detach(ctx context.Context, c *call, child *run) error {
	if err := r.recordDispatch(c, child); err != nil {
		return err
	}
	d := &detached{id: child.id, agent: child.agent.Name, done: make(chan struct{})}
	r.detached = append(r.detached, d)
	seat := r.tree.join(ctx, child.id)
	go func() {
		defer close(d.done)
		d.outcome = r.oversee(child, seat)
	}()
	return r.conclude(c, traces.ToolResult{Output: fmt.Sprintf(
		"Started background run %s (%s). Its answer will reach you when it ends; wait_agent waits for it and stop_agent ends it.", d.id, d.agent)})
}

func (r *run) waitAgent(ctx context.Context, c *call) error {
	wanted := r.undelivered()
	if c.args.ID != "" {
		d, err := r.findDetached(c.args.ID)
		if err != nil {
			return r.fail(c, err.Error())
		}
		wanted = []*detached{d}
	}
	if patience := c.args.Patience(); patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = clock.WithTimeout(ctx, patience, context.DeadlineExceeded)
		defer cancel()
	}
	awaitAll(ctx, wanted)
	return r.concludeWith(c, wanted)
}

// stopAgent answers once the run's processes are gone and its trace is closed.
func (r *run) stopAgent(c *call) error {
	d, err := r.findDetached(c.args.ID)
	if err != nil {
		return r.fail(c, err.Error())
	}
	r.tree.stop(d.id)
	<-d.done
	return r.concludeWith(c, []*detached{d})
}

// findDetached takes an id, a prefix of one or an agent's name. A run whose result is still due wins over those that are over.
func (r *run) findDetached(name string) (*detached, error) {
	found := slices.DeleteFunc(slices.Clone(r.detached), func(d *detached) bool { return d.agent != name })
	if due := slices.DeleteFunc(slices.Clone(found), func(d *detached) bool { return d.delivered }); len(due) > 0 {
		found = due
	}
	if len(found) == 0 {
		found = slices.DeleteFunc(slices.Clone(r.detached), func(d *detached) bool { return !strings.HasPrefix(d.id, name) })
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no background run matches %.80q; this task has started %s", name, listDetached(r.detached))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%.80q matches more than one background run, so give one of these ids: %s", name, listDetached(found))
}

func listDetached(runs []*detached) string {
	if len(runs) == 0 {
		return "none"
	}
	names := make([]string, len(runs))
	for i, d := range runs {
		names[i] = d.id + " (" + d.agent + ")"
	}
	return strings.Join(names, ", ")
}

func awaitAll(ctx context.Context, runs []*detached) {
	for _, d := range runs {
		select {
		case <-d.done:
		case <-ctx.Done():
		}
	}
}

// endDetached stops the children of a run that ended early, and waits until their traces are closed.
func (r *run) endDetached() {
	// From the back, so that no queued run gets the slot of one that ends.
	for _, d := range slices.Backward(r.detached) {
		r.tree.stop(d.id)
	}
	for _, d := range r.detached {
		<-d.done
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
