package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/internal/undo"
	"github.com/cordon/cordon/traces"
)

const rewindAgent = "rewind"

// Rewind takes the conversation back to just before one of its Thread's messages, named by its run, and undoes
// the changes of that task and all later ones, with their subagents'. If the report has a conflict, or with
// dryRun, nothing changes. After an error the conversation is as it was, and its model is told of any file
// that was restored.
func (s *Session) Rewind(ctx context.Context, run string, dryRun bool) (UndoReport, error) {
	return s.shared.move(ctx, dryRun, func(t thread) (move, error) { return s.shared.planRewind(t, run) })
}

// Unrewind reverses a Rewind that no task has followed, in the same way.
func (s *Session) Unrewind(ctx context.Context, dryRun bool) (UndoReport, error) {
	return s.shared.move(ctx, dryRun, func(t thread) (move, error) {
		if !t.Rewound {
			return move{}, usagef("there is no rewind to take back, or the conversation has gone on since")
		}
		last := t.links[len(t.links)-1]
		return move{task: "take back the rewind", verb: undo.Redo, runs: last.rewind.Undone, to: last.rewind.Left}, nil
	})
}

// A move takes the conversation and the files to another point together.
type move struct {
	task string
	verb undo.Verb
	runs []string
	// to is the run at whose end the conversation will stand. It is empty for the beginning.
	to string
	// rewind is set when going back.
	rewind *history.Rewind
}

func (s *session) planRewind(t thread, run string) (move, error) {
	number := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Run == run }) + 1
	if number == 0 {
		return move{}, usagef("no message of this conversation has the run %.80q", run)
	}
	m := move{task: fmt.Sprintf("rewind to message %d", number), verb: undo.Undo, rewind: &history.Rewind{Left: t.head.Run}}
	at := slices.IndexFunc(t.links, func(l link) bool { return l.run == run })
	if at > 0 {
		m.to = t.links[at-1].run
	}
	var waiting []history.Notice
	for _, l := range t.links[at:] {
		if l.rewind != nil {
			waiting = l.rewind.Untold
			continue
		}
		told, err := history.ReadTold(s.sessionDir(), l.run)
		if err != nil {
			return move{}, err
		}
		if len(told) > 0 {
			waiting = nil // They came with this task.
		}
		m.runs, m.rewind.Untold = append(m.runs, l.run), append(m.rewind.Untold, told...)
	}
	m.rewind.Untold = append(m.rewind.Untold, waiting...)
	return m, nil
}

func (s *session) move(ctx context.Context, dryRun bool, plan func(thread) (move, error)) (report UndoReport, err error) {
	if !dryRun {
		defer s.events.flush(context.WithoutCancel(ctx))
		release, err := s.claim(ctx)
		if err != nil {
			return report, err
		}
		defer release()
	}
	t, err := s.readThread()
	if err != nil {
		return report, err
	}
	m, err := plan(t)
	if err != nil {
		return report, err
	}
	// Before any file changes, since a conversation that cannot be read is no place to go.
	if m.to != "" {
		if _, err := history.Read(s.sessionDir(), m.to); err != nil {
			return report, err
		}
	}
	if report, err = s.moveFiles(ctx, m, true); err != nil || dryRun || len(report.Conflicts) > 0 {
		return report, err
	}
	r := s.newRoot(agents.Definition{Name: rewindAgent, Tools: policy.TierTools(policy.ReadOnly)}, m.task)
	r.modelName, r.direct = "", t.head.Agent
	hasFiles := len(report.Files) > 0
	report.Files = nil
	outcome, err := r.perform(ctx, func(ctx context.Context) error { return r.makeMove(ctx, m, hasFiles, &report) })
	if outcome.Status == traces.Stopped {
		err = cmp.Or(err, ctx.Err())
	}
	return report, err
}

func (s *session) moveFiles(ctx context.Context, m move, dryRun bool) (UndoReport, error) {
	if len(m.runs) == 0 {
		return UndoReport{}, nil
	}
	report, err := s.reverse(ctx, m.verb, m.runs, UndoOptions{All: m.verb == undo.Undo, DryRun: dryRun})
	// That note is about one run, and a move that changes no file still has work to do.
	report.Notes = slices.DeleteFunc(report.Notes, func(note string) bool { return strings.HasPrefix(note, "nothing to "+string(m.verb)) })
	return report, err
}

// makeMove changes the files first and the head last. A kill between them leaves an ordinary undo, with its notice.
func (r *run) makeMove(ctx context.Context, m move, hasFiles bool, report *UndoReport) (err error) {
	head := history.Head{Run: m.to, Agent: r.direct}
	if m.rewind != nil {
		if head.Run = r.id; hasFiles {
			m.rewind.Undone, err = r.inEffect(m.runs)
		}
		if err == nil {
			r.log, err = history.Create(history.Path(r.sessionDir(), r.id), history.Origin{From: m.to, Rewind: m.rewind})
		}
		if err != nil {
			return err
		}
	}
	if hasFiles {
		if *report, err = r.moveFiles(ctx, m, false); err != nil {
			return err
		} else if len(report.Conflicts) > 0 {
			r.fallShort("some paths conflict, so the conversation stays as it is")
			return nil
		}
	}
	// What was read in the other messages is unknown to these, so each changed file must be read again.
	seen := history.ReadSeen(r.sessionDir())
	clear(seen.Files)
	if err := seen.Write(r.sessionDir()); err != nil {
		return err
	}
	if err := history.WriteHead(r.sessionDir(), head); err != nil {
		return err
	}
	if r.answer = "The conversation starts again."; m.to != "" {
		r.answer = "The conversation goes on from the end of run " + m.to + "."
	}
	if hasFiles {
		r.answer += fmt.Sprintf(" Run %s changed the files of %s.", report.By, strings.Join(m.runs, ", "))
	}
	// The files now agree with the conversation, so its model has nothing to be told.
	history.Withdraw(r.sessionDir(), report.By)
	return nil
}

// inEffect returns those of some runs, and of their subagents, whose changes have not been undone.
func (s *session) inEffect(runs []string) (ids []string, err error) {
	targets, _, err := s.findTargets(runs, true)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if len(t.journal.Steps) == 0 {
			continue
		}
		alone := reversal{session: s, UndoOptions: UndoOptions{SkipConflicts: true}, verb: undo.Undo, targets: []target{t}, target: t}
		plan, err := alone.plan()
		if err != nil {
			return nil, err
		}
		if plan.Settled == 0 || len(plan.Moves)+len(plan.Conflicts) > 0 {
			ids = append(ids, t.ID)
		}
	}
	return ids, nil
}
