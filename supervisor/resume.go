package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/traces"
)

// ID returns the session's id, which Options.Resume takes.
func (s *Session) ID() string { return s.shared.sessionID }

// lead performs a root run as the next part of the session's conversation.
func (r *run) lead(ctx context.Context, work func(context.Context) error) (Outcome, error) {
	release, err := r.claim(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	r.session.mu.Lock()
	r.working = r.tree
	r.session.mu.Unlock()
	head, err := history.ReadHead(r.sessionDir())
	if err == nil {
		r.follows = head.Run
		r.history, err = history.Read(r.sessionDir(), head.Run)
		r.seen = history.ReadSeen(r.sessionDir())
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return Outcome{}, usagef("cannot go on with session %s: %w\nhint: its traces can still be read; leave out --resume to start a new session", r.sessionID, err)
	}
	outcome, err := r.perform(ctx, work)
	if r.log == nil && outcome.Status == traces.Stopped && r.task != compactTask {
		// Stopped before its sandbox was up. The task is kept all the same.
		err = errors.Join(r.openHistory(), r.log.Close())
	}
	if r.log != nil {
		_ = r.seen.Write(r.sessionDir()) // An older record, or none, only makes the next task read files again.
	}
	return outcome, err
}

// claim waits for this Session's other tasks, and refuses to wait for another's.
func (s *session) claim(ctx context.Context) (release func(), err error) {
	select {
	case s.floor <- struct{}{}:
	default: // Only a task that has to wait heeds ctx here: any other is to leave a trace.
		select {
		case s.floor <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err := s.lock(); err != nil {
		<-s.floor
		return nil, err
	}
	return func() {
		if !s.Exclusive {
			s.letGo()
		}
		<-s.floor
	}, nil
}

func (s *session) lock() (err error) {
	if s.unlock != nil {
		return nil
	}
	if err = os.MkdirAll(s.sessionDir(), 0o700); err == nil {
		s.unlock, err = history.Lock(s.sessionDir())
	}
	switch {
	case errors.Is(err, history.ErrBusy):
		return usagef("cannot resume session %s: %w\nhint: wait for that one to end, or stop it", s.sessionID, err)
	case err != nil:
		return noTraceFolder(err)
	}
	return nil
}

func (s *session) letGo() {
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
}

// Close waits for the current task, and lets others resume a conversation that Options.Exclusive held.
func (s *Session) Close() {
	s.shared.floor <- struct{}{}
	s.shared.letGo()
	<-s.shared.floor
}
