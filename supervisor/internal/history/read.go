package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/cordon/cordon/supervisor/model"
)

const (
	notRun      = "Not run: the session was interrupted before this call began. Make it again if it is still needed."
	interrupted = "Interrupted: the session ended during this call, and it has not been run again. " +
		"It may have done all, part or none of its work, so check before you repeat it."
)

// replay is a conversation, with what is known of the calls of its last message.
type replay struct {
	Conversation
	results map[string]model.Result
}

// Read returns a history's conversation, in which every call has exactly one result.
// A torn last line is left out; any other damage is an error.
func Read(path string) (Conversation, error) {
	file, err := os.Open(path)
	if err != nil {
		return Conversation{}, err
	}
	defer file.Close()
	r := replay{results: map[string]model.Result{}}
	lines := bufio.NewReader(file)
	for number := 1; ; number++ {
		data, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(r.Messages) > 0 {
			r.settle()
			return r.Conversation, nil
		}
		if err == nil {
			err = r.apply(data)
		}
		if err != nil {
			return Conversation{}, fmt.Errorf("%s:%d: cannot read the history: %w", path, number, err)
		}
	}
}

func checkVersion(v int) error {
	if v != version {
		return fmt.Errorf("it has format version %d, and this Cordon reads version %d", v, version)
	}
	return nil
}

func (r *replay) apply(data []byte) error {
	var l line
	if err := json.Unmarshal(data, &l); err != nil && l.V <= version {
		return err
	}
	if err := checkVersion(l.V); err != nil {
		return err
	}
	switch {
	case l.Base != nil:
		b := l.Base
		r.Conversation = Conversation{Tasks: b.Tasks, Summary: b.Summary, Tokens: b.Tokens, Counted: max(0, min(b.Counted, len(b.Messages)))}
		return r.add(b.Messages...)
	case l.Message != nil:
		if l.Tokens > 0 {
			r.Tokens, r.Counted = l.Tokens, len(r.Messages)+1
		}
		return r.add(*l.Message)
	case l.Result != nil:
		r.results[l.Result.CallID] = model.Result(*l.Result)
	case r.results[l.Started].CallID == "":
		r.results[l.Started] = model.Result{Text: interrupted, Failed: true}
	}
	return nil
}

func (r *replay) add(messages ...message) error {
	clear(r.results)
	for _, stored := range messages {
		role := slices.Index(roles[:], stored.Role)
		if role < 0 {
			return fmt.Errorf("unknown role %.40q", stored.Role)
		}
		m := model.Message{Role: model.Role(role), Text: stored.Text, Native: model.Native{Provider: stored.Provider}}
		if stored.Native != "" {
			m.Native.Data = json.RawMessage(stored.Native)
		}
		for _, c := range stored.Calls {
			m.Calls = append(m.Calls, model.Call(c))
		}
		for _, result := range stored.Results {
			m.Results = append(m.Results, model.Result(result))
		}
		r.Messages = append(r.Messages, m)
	}
	return nil
}

// settle answers the calls that the end of the run left open.
func (r *replay) settle() {
	answer := model.Message{Role: model.ToolResults}
	for _, c := range r.Messages[len(r.Messages)-1].Calls {
		result, began := r.results[c.ID]
		if !began {
			result = model.Result{Text: notRun, Failed: true}
		}
		result.CallID, result.Name = c.ID, c.Name
		answer.Results = append(answer.Results, result)
	}
	if len(answer.Results) > 0 {
		r.Messages = append(r.Messages, answer)
	}
}
