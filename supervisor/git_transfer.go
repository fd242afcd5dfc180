package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/supervisor/internal/git"
	"github.com/cordon/cordon/traces"
)

// transfer fetches or pushes. The URL is fixed first, so the one that is judged, shown and traced is the one used.
func (g *gitCall) transfer(ctx context.Context, push bool) error {
	c := g.call
	t, err := g.workspace.Prepare(ctx, g.gitHost(), cmp.Or(c.args.Remote, "origin"), c.args.Branch, push)
	if err != nil {
		return err
	}
	defer t.Close()
	// Rules see the branch that is pushed even where the model left it out.
	c.args.Branch = t.Branch
	command := c.args.GitCommand(c.Name)
	traced := c.decision.Verdict
	if c.decision = g.decideTransfer(t.Authority); c.decision.Verdict > traced {
		if g.broken = g.record(traces.Notice{Text: command + " needs no approval: " + c.decision.Reason}); g.broken != nil {
			return g.broken
		}
	}
	if c.decision.Verdict == policy.Deny {
		return fmt.Errorf("refused to %s: %s", t, c.decision.Reason)
	}
	if err := g.getLeave(ctx, ApprovalRequest{Tool: c.Name, Command: command + " # " + t.String()}); err != nil {
		return err
	}
	if g.broken = g.record(traces.Notice{Text: "git, outside the sandbox: " + t.String()}); g.broken != nil {
		return g.broken
	}
	if g.broken = g.record(traces.Transfer{Call: c.ID, Host: t.Authority, Text: t.String()}); g.broken != nil {
		return g.broken
	}
	ctx, cancel := clock.WithTimeout(ctx, gitTimeout, fmt.Errorf("the transfer took longer than the limit of %v", gitTimeout))
	defer cancel()
	return t.Do(ctx)
}

// decideTransfer adds the rules on the remote's host, if it has one, to those on the command.
func (g *gitCall) decideTransfer(authority string) policy.Decision {
	d := g.decide(g.call, false)
	rule, found := policy.MatchHost(g.Rules, authority)
	if !found || authority == "" || rule.Verdict == policy.Allow || d.Verdict == policy.Deny {
		return d
	}
	d = policy.Decision{Reason: fmt.Sprintf("the %s rule %q covers the host", rule.Verdict, rule)}
	if rule.Verdict == policy.Ask && g.rights.Pauses() {
		d.Verdict, d.Write, d.Insists = policy.Ask, true, true
	}
	return d
}

// gitHost counts all that any run of the session can change, not only this one.
func (s *session) gitHost() git.Host {
	return git.Host{
		Root: s.Project.Root, Dir: filepath.Join(s.Project.Dir, "git"), Changeable: s.spec(policy.Full).Changeable,
		NoRedirects: slices.ContainsFunc(s.Rules, func(r policy.Rule) bool { return r.Kind == policy.HostRule && r.Verdict != policy.Allow }),
	}
}
