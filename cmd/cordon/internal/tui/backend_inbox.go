package tui

import (
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/cordon/cordon/supervisor"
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
		select {
		case <-b.inbox.filled:
			if news := b.inbox.take(); len(news) > 0 {
				return news
			}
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
	filled chan struct{}

	mu      sync.Mutex
	waiting []tea.Msg
}

func (m *mailbox) post(msg tea.Msg) {
	m.mu.Lock()
	m.waiting = append(m.waiting, msg)
	m.mu.Unlock()
	select {
	case m.filled <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() []tea.Msg {
	m.mu.Lock()
	defer m.mu.Unlock()
	news := m.waiting
	m.waiting = nil
	return news
}
