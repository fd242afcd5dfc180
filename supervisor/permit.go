package supervisor

import (
	"context"
	"fmt"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/traces"
)

// permit asks the user if the call's decision calls for it. The denial, for the model, is empty only if the call may go on.
func (r *run) permit(ctx context.Context, c *call, request ApprovalRequest) (denial string, err error) {
	switch c.decision.Verdict {
	case policy.Allow:
		return "", nil
	case policy.Ask:
		denial, err = r.approve(ctx, c.ID, c.decision, request)
		c.decision.Approved = denial == "" && err == nil
		return denial, err
	}
	return "Refused, not run: " + c.decision.Reason, nil
}

// approve gets an answer, records it, and keeps what it grants.
func (r *run) approve(ctx context.Context, call string, d policy.Decision, request ApprovalRequest) (denial string, err error) {
	request = r.offer(d, request)
	answer, unanswered := r.askUser(ctx, request)
	approval := traces.Approval{Call: call, By: "nobody", Paths: request.Paths, Host: request.Host}
	switch {
	case ctx.Err() != nil:
		approval.Reason = "the run ended before an answer came"
		return "Not done: " + approval.Reason + ".", r.record(approval)
	case unanswered != nil:
		approval.Reason = unanswered.Error()
		r.fallShort(fmt.Sprintf("nobody could be asked: %.600s", d.Reason))
		return fmt.Sprintf("Denied, since %s: %s. Do not try it again; do what you can without it, and say what is left.",
			unanswered, d.Reason), r.record(approval)
	}
	approval.By, approval.Allowed, approval.Reason = "user", answer.Allow, answer.Reason
	if !answer.Allow {
		return answer.denial(), r.record(approval)
	}
	scope := min(max(answer.Scope, Once), request.Widest)
	if approval.Scope = scope.String(); scope == Once {
		return "", r.record(approval)
	}
	approval.Rules = []string{request.Rule.String()}
	if err := r.record(approval); err != nil {
		return "", err
	}
	return "", r.keep(request.Rule, scope)
}

// offer completes a request with who asks, and which answers are open.
func (r *run) offer(d policy.Decision, request ApprovalRequest) ApprovalRequest {
	request.Run, request.Agent, request.Rule, request.ReadOnly = r.id, r.agent.Name, d.Grant, !d.Write
	if d.Insists {
		request.Why = d.Reason
	}
	switch rule := d.Grant; {
	case rule == policy.Rule{}:
	// A saved rule would lose to the ask rule, and must not put a secret in a file.
	case d.Insists, r.SaveRule == nil, !rule.Valid(), outbound(r, rule.Pattern) != rule.Pattern:
		request.Widest = ThisRun
	default:
		request.Widest = Saved
	}
	return request
}

func (r *run) keep(rule policy.Rule, scope Scope) error {
	r.granted.add(rule)
	if scope != Saved {
		return nil
	}
	if err := r.SaveRule(rule); err != nil {
		return r.record(traces.Notice{Text: "the rule could not be saved, so it holds for this run only: " + err.Error()})
	}
	r.saved.add(rule)
	return nil
}

func (a Answer) denial() string {
	if a.Reason != "" {
		return "Denied by the user, who said: " + a.Reason
	}
	return "Denied by the user. Do not try to get the same effect another way."
}
