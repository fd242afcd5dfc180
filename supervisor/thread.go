package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/traces"
)

// A Thread is the part of a session that its conversation holds, or held before a compaction.
type Thread struct {
	// Messages are the user's, oldest first.
	Messages []Message
	// Dropped holds the ids of the runs that rewinds took out, their subagents' included.
	Dropped map[string]bool
	// Rewound says that a rewind was the last thing to happen to the conversation, so Unrewind can reverse it.
	Rewound bool
}

// A Message is one that the user sent, with secrets masked.
type Message struct {
	// Run is the id of the run that answered it.
	Run, Text string
	Time      time.Time
}

// thread is a Thread with what a rewind needs.
type thread struct {
	Thread
	head history.Head
	// links are the runs that the conversation went through, oldest first.
	links []link
}

type link struct {
	run    string
	rewind *history.Rewind
}

// Thread returns an empty one for a session without a conversation.
func (s *Session) Thread() (Thread, error) {
	t, err := s.shared.readThread()
	return t.Thread, err
}

func (s *session) readThread() (t thread, err error) {
	if t.head, err = history.ReadHead(s.sessionDir()); errors.Is(err, fs.ErrNotExist) {
		return t, nil
	} else if err != nil {
		return t, err
	}
	runs := s.Project.Traces().Session(s.sessionID)
	turns := slices.DeleteFunc(slices.Clone(runs), func(r traces.Run) bool {
		return r.Parent != "" || !isFile(history.Path(s.sessionDir(), r.ID))
	})
	if t.links, err = s.linksTo(t.head.Run, turns); err != nil {
		return t, err
	}
	byID := map[string]traces.Run{}
	for _, turn := range turns {
		byID[turn.ID] = turn
	}
	for _, l := range t.links {
		if turn, traced := byID[l.run]; traced && l.rewind == nil && turn.Task != compactTask {
			t.Messages = append(t.Messages, Message{turn.ID, turn.Task, turn.Started})
		}
		delete(byID, l.run)
		t.Rewound = l.rewind != nil
	}
	t.Dropped = map[string]bool{}
	for _, run := range runs {
		// A run that is going may be about to become the head.
		if turn, left := byID[turnOf(run)]; left && !isRunning(turn) && !s.isRewind(turn) {
			t.Dropped[run.ID] = true
		}
	}
	return t, nil
}

// isRewind asks the history, since a user's agent can have the same name.
func (s *session) isRewind(run traces.Run) bool {
	if run.Agent != rewindAgent {
		return false
	}
	origin, _ := history.ReadOrigin(s.sessionDir(), run.ID)
	return origin != nil && origin.Rewind != nil
}

// linksTo follows the histories back from a run. Turns gives the order of those that name no run before them.
func (s *session) linksTo(run string, turns []traces.Run) (links []link, err error) {
	for visited := map[string]bool{"": true}; !visited[run]; {
		visited[run] = true
		origin, err := history.ReadOrigin(s.sessionDir(), run)
		if err != nil {
			return nil, err
		}
		if origin == nil {
			links = append(links, link{run: run})
			for i := slices.IndexFunc(turns, func(r traces.Run) bool { return r.ID == run }); i > 0; i-- {
				links = append(links, link{run: turns[i-1].ID})
			}
			break
		}
		links, run = append(links, link{run, origin.Rewind}), origin.From
	}
	slices.Reverse(links)
	return links, nil
}

// turnOf returns the id of the run that the user's message started.
func turnOf(run traces.Run) string { return cmp.Or(run.Parent, run.ID) }
