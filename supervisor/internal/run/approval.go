package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/traces"
)

// Approver asks the user about one action. Requests come one at a time, in the
// order that they arose, and ctx ends when the run that asks is stopped.
// An error means that nobody could be asked, and allows nothing.
type Approver func(ctx context.Context, request ApprovalRequest) (Answer, error)

// ApprovalRequest is an action that waits for the user. Its text comes from a model or a repository, unescaped.
type ApprovalRequest struct {
	Run, Agent, Tool string
	// Command is set for a shell call, and Diff for a write or an edit.
	Command, Diff string
	// Paths holds the file to be changed, or those that a command tried to write while it ran read-only.
	Paths []string
	// Host is set for a connection, as HOST:PORT.
	Host string
	// AddressOf is set where Host is a private address, to the name that resolved to it.
	AddressOf string
	// Running lists, for a connection to a host that is not allowed, the commands that may have made it.
	// The answer Once lasts until they end.
	Running []string
	// URL is set, with Host, for a request of a web tool.
	URL string
	// ReadOnly marks a command that cannot change the workspace even when it is allowed.
	ReadOnly bool
	// Why is set when an ask rule is the cause, or a change to git's or an editor's configuration.
	Why string
	// Rule is what an answer wider than Once allows, and Widest the widest answer on offer.
	Rule   policy.Rule
	Widest Scope
	// ForSession means that the answer ThisRun lasts for every run of the session.
	ForSession bool
}

// Scope is how long an approval lasts.
type Scope int

// The scopes, the narrowest first.
const (
	Once    Scope = iota
	ThisRun       // for the run that asked, and not its parent, children or siblings
	Saved         // for that run and all that start later in the project
)

func (s Scope) String() string {
	switch s {
	case ThisRun:
		return "run"
	case Saved:
		return "saved"
	default:
		return "once"
	}
}

// Answer is the user's decision. The Reason for a denial goes to the model.
type Answer struct {
	Allow bool
	// Scope is cut down to the request's Widest.
	Scope  Scope
	Reason string
}

func (s *Session) askUser(ctx context.Context, request ApprovalRequest) (Answer, error) {
	if s.Approver == nil {
		return Answer{}, errors.New("there is nobody to ask")
	}
	if !s.ApproverQueues {
		if err := s.approvals.Acquire(ctx, 1); err != nil {
			return Answer{}, err
		}
		defer s.approvals.Release(1)
	}
	// The user should see what led to a question before the question.
	s.Events.Flush(ctx)
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	answer, err := s.Approver(ctx, request)
	if err != nil {
		return Answer{}, fmt.Errorf("the user could not be asked (%w)", err)
	}
	return answer, nil
}

// ruleList holds allow rules that were given at a prompt.
type ruleList struct {
	mu    sync.Mutex
	rules []policy.Rule
}

func (g *ruleList) add(rule policy.Rule) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = append(g.rules, rule)
}

func (g *ruleList) list() []policy.Rule {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clip(g.rules)
}

func (g *ruleList) hosts() []policy.Rule {
	return slices.DeleteFunc(slices.Clone(g.list()), func(r policy.Rule) bool { return r.Kind != policy.HostRule })
}

// Approvals asks the user on a run's behalf, and keeps what the answers grant to it.
type Approvals struct {
	run     *Run
	granted ruleList
}

// Rights returns the run's rights, with what the user has granted it so far.
func (a *Approvals) Rights() policy.Rights {
	rights := a.run.Rights
	rights.Granted = a.granted.list()
	return rights
}

// ask gets an answer, records it, and keeps what it grants.
func (a *Approvals) ask(ctx context.Context, call string, d policy.Decision, request ApprovalRequest) (denial string, err error) {
	request = a.offer(d, request)
	if !a.run.Rights.Pauses() { // Nobody may be watching.
		var cancel context.CancelFunc
		ctx, cancel = clock.WithTimeout(ctx, maxHostWait, errNoAnswer)
		defer cancel()
	}
	answer, unanswered := a.run.Session.askUser(ctx, request)
	approval := traces.Approval{Call: call, By: "nobody", Paths: request.Paths, Host: request.Host}
	if request.Why != "" {
		approval.Diff = request.Diff
	}
	if errors.Is(context.Cause(ctx), errNoAnswer) {
		unanswered = errNoAnswer
	}
	switch {
	case ctx.Err() != nil && !errors.Is(unanswered, errNoAnswer):
		if approval.Reason = "the run ended before an answer came"; request.Running != nil {
			approval.Reason = "the command stopped waiting before an answer came"
		}
		return "Not done: " + approval.Reason + ".", a.run.Trace.Record(approval)
	case unanswered != nil:
		approval.Reason = unanswered.Error()
		a.run.MarkIncomplete(fmt.Sprintf("nobody could be asked: %.600s", d.Reason))
		return fmt.Sprintf("Denied, since %s: %s. Do not try it again; do what you can without it, and say what is left.",
			unanswered, d.Reason), a.run.Trace.Record(approval)
	}
	approval.By, approval.Allowed, approval.Reason = "user", answer.Allow, answer.Reason
	if !answer.Allow {
		return answer.denial(), a.run.Trace.Record(approval)
	}
	scope := min(max(answer.Scope, Once), request.Widest)
	if approval.Scope = scope.String(); scope == Once {
		return "", a.run.Trace.Record(approval)
	}
	if scope == ThisRun {
		approval.Scope = request.Span()
	}
	approval.Rules = []string{request.Rule.String()}
	if err := a.run.Trace.Record(approval); err != nil {
		return "", err
	}
	return "", a.keep(request, scope)
}

// offer completes a request with who asks, and which answers are open.
func (a *Approvals) offer(d policy.Decision, request ApprovalRequest) ApprovalRequest {
	request.Run, request.Agent, request.Rule, request.ReadOnly = a.run.ID, a.run.Agent, d.Grant, !d.Write
	if request.ForSession = d.ForSession; d.ByAskRule {
		request.Why = d.Reason
	}
	switch rule := d.Grant; {
	case rule == policy.Rule{}:
	// A saved rule would lose to the ask rule, and must not put a secret in a file.
	case d.ByAskRule, a.run.SaveRule == nil, !rule.Valid(), Mask(a.run, rule.Pattern) != rule.Pattern:
		request.Widest = ThisRun
	default:
		request.Widest = Saved
	}
	return request
}

func (a *Approvals) keep(request ApprovalRequest, scope Scope) (err error) {
	a.granted.add(request.Rule)
	if scope == Saved {
		if err = a.run.SaveRule(request.Rule); err != nil {
			scope = ThisRun
			err = a.run.Trace.Record(traces.Notice{Text: "the rule could not be saved, so it holds for this " + request.Span() + " only: " + err.Error()})
		}
	}
	if scope == Saved || request.ForSession {
		a.run.Session.saved.add(request.Rule)
	}
	return err
}

// Span says what the answer ThisRun lasts for: "run" or "session".
func (r ApprovalRequest) Span() string {
	if r.ForSession {
		return "session"
	}
	return "run"
}

func (a Answer) denial() string {
	if a.Reason != "" {
		return "Denied by the user, who said: " + a.Reason
	}
	return "Denied by the user. Do not try to get the same effect another way."
}
