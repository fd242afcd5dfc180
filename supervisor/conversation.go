package supervisor

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/model"
)

// unfinished stands between a run that gave no answer and the next task, since some providers
// refuse a user's message there.
const unfinished = "[From Cordon: this run ended before its answer. Its background commands and subagents have ended too.]"

func (s *session) sessionDir() string { return filepath.Join(s.Project.SessionsDir(), s.sessionID) }

// openHistory starts the run's own history: what it inherited, and then its task.
func (r *run) openHistory() error {
	c := &r.history
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role != model.Assistant {
		c.Messages = append(c.Messages, model.Message{Role: model.Assistant, Text: unfinished})
	}
	c.Tasks = append(c.Tasks, r.task)
	if r.parent == "" { // A subagent's task is a model's writing.
		r.supplyFrom(c.Tasks)
	}
	c.Messages = append(c.Messages, model.Message{Role: model.User, Text: r.task})
	return r.withNotices(&c.Messages[len(c.Messages)-1], r.createHistory)
}

// createHistory stores the conversation so far. A root run then becomes the one that its session goes on from.
func (r *run) createHistory() (err error) {
	r.history = r.storable(r.history)
	if r.log, err = history.Create(history.Path(r.sessionDir(), r.id)); err != nil {
		return err
	}
	if err := r.log.Reset(r.history); err != nil || r.parent != "" {
		return err
	}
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
