// Package thread works out which runs a conversation went through, and which ones rewinds took out.
// It only reads a session's histories and traces.
package thread

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/internal/run"
	"github.com/cordon/cordon/traces"
)

// The agent of a rewind, and the task of a compaction that the user asked for.
const (
	RewindAgent = "rewind"
	CompactTask = "(compact the conversation)"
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

// Path is a Thread with what a rewind needs.
type Path struct {
	Thread
	Head history.Head
	// Links are the runs that the conversation went through, oldest first.
	Links []Link
}

// Link is one run of a Path. Rewind is set if it was one.
type Link struct {
	Run    string
	Rewind *history.Rewind
}

// Read returns an empty Path for a session without a conversation.
func Read(s *run.Session) (t Path, err error) {
	if t.Head, err = history.ReadHead(s.Dir()); errors.Is(err, fs.ErrNotExist) {
		return t, nil
	} else if err != nil {
		return t, err
	}
	runs := s.Project.Traces.Session(s.ID)
	turns := slices.DeleteFunc(slices.Clone(runs), func(r traces.Run) bool {
		return r.Parent != "" || !isFile(history.Path(s.Dir(), r.ID))
	})
	if t.Links, err = linksTo(s, t.Head.Run, turns); err != nil {
		return t, err
	}
	byID := map[string]traces.Run{}
	for _, turn := range turns {
		byID[turn.ID] = turn
	}
	for _, l := range t.Links {
		if turn, traced := byID[l.Run]; traced && l.Rewind == nil && turn.Task != CompactTask {
			t.Messages = append(t.Messages, Message{turn.ID, turn.Task, turn.Started})
		}
		delete(byID, l.Run)
		t.Rewound = l.Rewind != nil
	}
	t.Dropped = map[string]bool{}
	for _, run := range runs {
		// A run that is going may be about to become the head.
		if turn, left := byID[TurnOf(run)]; left && turn.Status != traces.Running && !isRewind(s, turn) {
			t.Dropped[run.ID] = true
		}
	}
	return t, nil
}

// isRewind asks the history, since a user's agent can have the same name.
func isRewind(s *run.Session, run traces.Run) bool {
	if run.Agent != RewindAgent {
		return false
	}
	origin, _ := history.ReadOrigin(s.Dir(), run.ID)
	return origin != nil && origin.Rewind != nil
}

// linksTo follows the histories back from a run. Turns gives the order of those that name no run before them.
func linksTo(s *run.Session, run string, turns []traces.Run) (links []Link, err error) {
	for visited := map[string]bool{"": true}; !visited[run]; {
		visited[run] = true
		origin, err := history.ReadOrigin(s.Dir(), run)
		if err != nil {
			return nil, err
		}
		if origin == nil {
			links = append(links, Link{Run: run})
			for i := slices.IndexFunc(turns, func(r traces.Run) bool { return r.ID == run }); i > 0; i-- {
				links = append(links, Link{Run: turns[i-1].ID})
			}
			break
		}
		links, run = append(links, Link{run, origin.Rewind}), origin.From
	}
	slices.Reverse(links)
	return links, nil
}

// TurnOf returns the id of the run that the user's message started.
func TurnOf(run traces.Run) string { return cmp.Or(run.Parent, run.ID) }

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}
