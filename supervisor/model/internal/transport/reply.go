package transport

import (
	"errors"
	"fmt"

	"github.com/cordon/cordon/supervisor/model"
)

// maxReplyBytes is far beyond any model's output limit; it stops a server that never ends.
const maxReplyBytes = 32 << 20

// ErrUnfinished is a stream that closed with no reason for stopping.
var ErrUnfinished = errors.New("the stream ended before the reply was finished")

// CheckSize fails once a reply has grown past what any model writes.
func CheckSize(bytes int) error {
	if bytes > maxReplyBytes {
		return &model.Error{Cause: fmt.Sprintf("the reply is larger than %d MiB", maxReplyBytes>>20)}
	}
	return nil
}

// AssignIDs replaces each id that is missing or already used in the conversation.
func AssignIDs(calls []model.Call, history []model.Message) {
	used := map[string]bool{"": true}
	for _, m := range history {
		for _, c := range m.Calls {
			used[c.ID] = true
		}
	}
	for i := range calls {
		for n := len(used); used[calls[i].ID]; n++ {
			// Nine letters and digits: the only form that Mistral's models accept.
			calls[i].ID = fmt.Sprintf("call%05d", n)
		}
		used[calls[i].ID] = true
	}
}
