package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"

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
}

// Answer is the user's decision. The Reason for a denial goes to the model.
type Answer struct {
	Allow  bool
	Reason string
}

// approvalQueue is a line in which each asker waits for the one ahead of it.
type approvalQueue struct {
	mu   sync.Mutex
	last chan struct{}
}

// wait returns at the head of the line, with the function that leaves it.
func (q *approvalQueue) wait(ctx context.Context) (leave func(), err error) {
	mine := make(chan struct{})
	q.mu.Lock()
	ahead := q.last
	q.last = mine
	q.mu.Unlock()
	if ahead != nil {
		select {
		case <-ahead:
		case <-ctx.Done():
			// Those behind must still wait for the one ahead.
			go func() { <-ahead; close(mine) }()
			return nil, ctx.Err()
		}
	}
	return func() { close(mine) }, nil
}

func (s *session) askUser(ctx context.Context, request ApprovalRequest) (Answer, error) {
	if s.Approver == nil {
		return Answer{}, errors.New("there is nobody to ask")
	}
	leave, err := s.approvals.wait(ctx)
	if err != nil {
		return Answer{}, err
	}
	defer leave()
	// The user should see what led to a question before the question.
	s.events.flush(ctx)
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	answer, err := s.Approver(ctx, request)
	if err != nil {
		return Answer{}, fmt.Errorf("the user could not be asked (%w)", err)
	}
	return answer, nil
}

// approve gets a decision and records it. The denial, for the model, is empty only if the action may go on.
func (r *run) approve(ctx context.Context, call string, request ApprovalRequest) (denial string, err error) {
	request.Run, request.Agent = r.id, r.agent.Name
	answer, unanswered := r.askUser(ctx, request)
	approval := traces.Approval{Call: call, By: "nobody", Paths: request.Paths}
	switch {
	case ctx.Err() != nil:
		approval.Reason = "the run ended before an answer came"
		denial = "Not done: " + approval.Reason + "."
	case unanswered != nil:
		approval.Reason = unanswered.Error()
		denial = fmt.Sprintf("Denied: this needs approval, and %s. The user can allow it by running Cordon with `--mode auto`. "+
			"Do not try it again; do what you can without it, and say what is left.", unanswered)
		r.fallShort(request.Tool + " needed an approval that nobody could give; --mode auto would allow it")
	default:
		approval.By, approval.Allowed, approval.Reason = "user", answer.Allow, answer.Reason
		denial = answer.denial()
	}
	return denial, r.record(approval)
}

func (a Answer) denial() string {
	switch {
	case a.Allow:
		return ""
	case a.Reason != "":
		return "Denied by the user, who said: " + a.Reason
	default:
		return "Denied by the user. Do not try to get the same effect another way."
	}
}
