package supervisor

import (
	"bytes"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/model"
)

// unfinished stands between a run that gave no answer and the next task, since some providers
// refuse a user's message there.
const unfinished = "[From Cordon: this run ended before its answer. Its background commands and subagents have ended too.]"

func (s *session) sessionDir() string { return filepath.Join(s.Project.SessionsDir(), s.sessionID) }

// openHistory starts the run's own history with its task. A root run then becomes the one that its session goes on from.
func (r *run) openHistory() error {
	if err := r.createHistory(); err != nil {
		return err
	}
	c := &r.history
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role != model.Assistant {
		if err := r.remember(model.Message{Role: model.Assistant, Text: unfinished}, 0); err != nil {
			return err
		}
	}
	if r.parent == "" { // A subagent's task is a model's writing.
		r.supplyFrom(append(slices.Clone(c.Tasks), r.task))
	}
	task, message := outbound(r, r.task), model.Message{Role: model.User, Text: r.task}
	return r.withNotices(&message, func() error {
		message = r.storableMessage(message)
		c.Tasks, c.Messages = append(c.Tasks, task), append(c.Messages, message)
		if err := r.log.AddTask(task, message); err != nil || r.parent != "" {
			return err
		}
		return r.becomeHead()
	})
}

// createHistory only names the conversation that the run inherits, unless a secret in it has become known
// since. Then it stores a masked copy, so that the value stays hidden when its source is gone.
func (r *run) createHistory() (err error) {
	if r.log, err = history.Create(history.Path(r.sessionDir(), r.id), history.Origin{From: r.follows}); err != nil {
		return err
	}
	masked := r.storable(r.history)
	switch {
	case !reflect.DeepEqual(masked, r.history):
		r.history = masked
		return r.log.Reset(masked)
	case masked.Settled:
		return r.log.Add(masked.Messages[len(masked.Messages)-1], 0)
	}
	return nil
}

func (r *run) becomeHead() error {
	return history.WriteHead(r.sessionDir(), history.Head{Run: r.id, Agent: r.direct})
}

// remember adds a message to the history, and so to what the model sees. Tokens is the provider's
// count of the conversation up to the end of the message, or zero.
func (r *run) remember(message model.Message, tokens int64) error {
	masked := r.storableMessage(message)
	err := r.log.Add(masked, tokens)
	// The provider wrote it, and needs it back unchanged while the turn is open.
	masked.Native = message.Native
	r.history.Messages = append(r.history.Messages, masked)
	if tokens > 0 {
		r.history.Tokens, r.history.Counted = tokens, len(r.history.Messages)
	}
	return err
}

// rememberReply keeps only the text of a reply that is not whole, since its calls never run.
func (r *run) rememberReply(reply model.Reply) error {
	message := model.Message{Role: model.Assistant, Text: reply.Text, Calls: reply.Calls, Native: reply.Native}
	if checkReply(reply) != nil {
		if message.Calls, message.Native = nil, (model.Native{}); strings.TrimSpace(reply.Text) == "" {
			return nil
		}
	}
	var tokens int64
	if reply.Usage.Input > 0 {
		tokens = reply.Usage.Input + reply.Usage.Output
	}
	return r.remember(message, tokens)
}

func (r *run) storable(c history.Conversation) history.Conversation {
	messages := slices.Clone(c.Messages)
	for i, m := range messages {
		messages[i] = r.storableMessage(m)
	}
	c.Messages = nil
	c = outbound(r, c)
	c.Messages = messages
	return c
}

// storableMessage masks a message. Native data that holds a secret is left out, since masking would break its signature.
func (r *run) storableMessage(message model.Message) model.Message {
	masked := outbound(r, message)
	if !bytes.Equal(masked.Native.Data, message.Native.Data) {
		masked.Native = model.Native{}
	}
	return masked
}
