package run

import (
	"cmp"
	"math"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// MinResultBytes leaves room for some output beside the notes about it.
const MinResultBytes = 1024

// Limits bound a task and every run in it. A zero field takes its default.
type Limits struct {
	// Turns bounds the model requests of one run; the default is 100.
	Turns int
	// Calls bounds the tool calls of one turn; the default is 256.
	Calls int
	// Dispatches bounds the subagents of one task; the default is 256.
	Dispatches int
	// Parallel bounds the subagents that work at once; the default is 8.
	Parallel int
	// ResultBytes bounds one tool result; the default is 64 KiB and the least 1 KiB.
	ResultBytes int
	// Context, in tokens, is taken for the context size of every model; the default is the catalogue's.
	Context int
	// Timeout bounds the whole task; the default is 4 hours.
	Timeout time.Duration
	// Cost, in US dollars, and Tokens, input and output together, bound the whole task. No request
	// starts once either is reached, but those under way finish. The default is no limit.
	Cost   float64
	Tokens int64
	// UndoStore bounds the bytes of file contents that the project keeps for undo; the default is 20 GiB.
	UndoStore int64
	// Command bounds each command. One that passes a limit ends alone.
	Command sandbox.Limits
}

func (l Limits) check() error {
	if min(l.Turns, l.Calls, l.Dispatches, l.Parallel, l.ResultBytes, l.Context) < 0 || l.Timeout < 0 || l.Tokens < 0 || l.Cost < 0 || math.IsNaN(l.Cost) ||
		l.Command.CPUs < 0 || math.IsNaN(l.Command.CPUs) ||
		min(int64(l.Command.Processes), l.Command.Memory, l.Command.Scratch, l.Command.Output, l.UndoStore) < 0 {
		return Usagef("a limit cannot be negative: %+v", l)
	}
	if l.ResultBytes > 0 && l.ResultBytes < MinResultBytes {
		return Usagef("the limit on a tool result must be at least %d bytes, not %d", MinResultBytes, l.ResultBytes)
	}
	return nil
}

func (l Limits) withDefaults() Limits {
	l.Turns = cmp.Or(l.Turns, 100)
	l.Calls = cmp.Or(l.Calls, 256)
	l.Dispatches = cmp.Or(l.Dispatches, 256)
	l.Parallel = cmp.Or(l.Parallel, 8)
	l.ResultBytes = cmp.Or(l.ResultBytes, 64<<10)
	l.Timeout = cmp.Or(l.Timeout, 4*time.Hour)
	l.UndoStore = cmp.Or(l.UndoStore, 20<<30)
	return l
}
