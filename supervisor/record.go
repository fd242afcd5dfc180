package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// outbound is the one point that all text passes on its way to a trace, a model or the caller.
func outbound[T any](r *run, value T) T { return mask.All(r.secrets, value) }

// record is the only way into the trace. After an error, what it announced must not happen.
func (r *run) record(body traces.Body) error {
	body = outbound(r, body)
	// Held over both steps, so that readers get a run's events in the order of its trace.
	r.mu.Lock()
	defer r.mu.Unlock()
	// A trace begins with its start and ends with its end, so word of secrets goes between.
	if _, first := body.(traces.RunStart); first {
		return cmp.Or(r.write(body), r.traceSecrets(body))
	}
	return cmp.Or(r.traceSecrets(body), r.write(body))
}

// write takes a masked body. The caller holds the run's lock.
func (r *run) write(body traces.Body) error {
	event, err := r.trace.Append(body)
	if err != nil {
		return fmt.Errorf("nothing runs without a trace: %w", err)
	}
	r.events.publish(event)
	return nil
}

func (r *run) recordStart(in sandbox.Enforcement) error {
	return r.record(traces.RunStart{
		Session: r.sessionID, Parent: r.parent, ParentCall: r.parentCall,
		Agent: r.agent.Name, Task: r.task, DefinitionSHA256: r.agent.SHA256,
		Model: r.modelName, Scripted: strings.HasPrefix(r.modelName, "script:"),
		Tier: r.rights.Tools.Tier().String(), Mode: r.rights.Mode.String(),
		Profile: r.Profile.String(), Rules: tracedRules(r.rights.Rules),
		Workspace: r.Project.Root, Tools: r.rights.Tools,
		Grants: traces.Grants(r.Grants.forTier(r.rights.Tools.Tier())),
		Enforcement: traces.Enforcement{
			Backend: in.Backend, LandlockABI: in.LandlockABI, Seccomp: in.Seccomp,
			Gate: in.Gate, Network: in.Network, Secrets: in.Secrets,
			Image: in.Image, ImageDigest: in.ImageDigest, Workspace: in.Workspace, Limits: in.Limits,
		},
	})
}

func (r *run) recordTurn(reply model.Reply, took time.Duration) error {
	return r.record(traces.ModelTurn{
		Turn: r.turns, Model: r.modelName, Text: reply.Text, Reasoning: reply.Reasoning,
		Stop: string(reply.Stop), Calls: len(reply.Calls),
		InputTokens: reply.Usage.Input, OutputTokens: reply.Usage.Output,
		CachedTokens: reply.Usage.Cached, ReasoningTokens: reply.Usage.Reasoning,
		CacheWriteTokens: reply.Usage.CacheWrite, CostUSD: r.cost(reply.Usage, r.metered(reply.Usage)),
		DurationMS: took.Milliseconds(),
	})
}

func (r *run) closeTrace(outcome Outcome, took time.Duration) error {
	err := r.record(traces.RunEnd{
		Status: outcome.Status, Reason: outcome.Reason, Answer: outcome.Answer, Turns: r.turns,
		InputTokens: r.bill.Input, OutputTokens: r.bill.Output, CostUSD: r.cost(r.bill.Usage, !r.bill.unmetered),
		DurationMS: took.Milliseconds(),
	})
	return errors.Join(err, r.trace.Close())
}

func tracedRules(rules []policy.Rule) []string {
	var traced []string
	for _, rule := range rules {
		traced = append(traced, rule.Verdict.String()+" "+rule.String())
	}
	return traced
}

func tracedRefusals(refusals []sandbox.Refusal) []traces.Refusal {
	var traced []traces.Refusal
	for _, f := range refusals {
		traced = append(traced, traces.Refusal{Kind: f.Kind, Op: f.Op, Target: f.Target, Reason: f.Reason})
	}
	return traced
}

// boxFailure marks an error from a box as the sandbox's, unless the run was ended from outside.
func boxFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, sandbox.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", sandbox.ErrUnavailable, err)
}
