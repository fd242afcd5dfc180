package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/queue"
)

// Note is a line from Cordon itself, for the chat.
type Note string

// TurnEnd comes after the last event of a turn.
type TurnEnd struct {
	Outcome supervisor.Outcome
	Err     error
}

// Question is a request for approval. Several can wait at once.
type Question struct {
	supervisor.ApprovalRequest
	answer chan supervisor.Answer
}

// Withdrawn says that a question needs no answer any more, because its run was stopped.
type Withdrawn struct{ Question *Question }

// Answer never waits. Only the first answer counts.
func (q *Question) Answer(answer supervisor.Answer) {
	select {
	case q.answer <- answer:
	default:
	}
}

// Next waits for messages and returns all of them, in order, so that a flood costs one frame. Each message is a
// traces.Event, supervisor.Delta, *Question, Withdrawn, Note or TurnEnd. It returns nil after Close.
func (b *Backend) Next() []tea.Msg {
	for {
		if news := b.inbox.waiting.Take(); len(news) > 0 && b.ctx.Err() == nil {
			return news
		}
		select {
		case <-b.inbox.filled:
		case <-b.ctx.Done():
			return nil
		}
	}
}

func (b *Backend) ask(ctx context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
	q := &Question{request, make(chan supervisor.Answer, 1)}
	b.inbox.post(q)
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		b.inbox.post(Withdrawn{q})
		return supervisor.Answer{}, ctx.Err()
	}
}

// mailbox has no bound, so that a terminal that is slow or stuck holds up no run.
type mailbox struct {
	filled  chan struct{}
	waiting queue.Queue[tea.Msg]
}

func (m *mailbox) post(msg tea.Msg) {
	if m.waiting.Push(msg) {
		select {
		case m.filled <- struct{}{}:
		default:
		}
	}
}
