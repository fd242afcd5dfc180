package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cordon/cordon/policy"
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
	// URL is set, with Host, for a request of a web tool.
	URL string
	// ReadOnly marks a command that cannot change the workspace even when it is allowed.
	ReadOnly bool
	// Why is set when an ask rule is the cause.
	Why string
	// Rule is what an answer wider than Once allows, and Widest the widest answer on offer.
	Rule   policy.Rule
	Widest Scope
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
	if !s.ApproverQueues {
		leave, err := s.approvals.wait(ctx)
		if err != nil {
			return Answer{}, err
		}
		defer leave()
	}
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
