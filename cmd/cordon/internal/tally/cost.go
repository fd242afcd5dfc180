// Package tally adds up streams of trace events: what they cost, and which secrets they name.
// It takes the events as they are; whether they can be trusted is for verify to say.
package tally

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cordon/cordon/traces"
)

// Groupings lists what costs can be summed by.
var Groupings = []string{"agent", "model", "session", "day"}

// Cost is the sum of one group's model requests.
type Cost struct {
	Key              string `json:"key"`
	Runs             int    `json:"runs"`
	Replies          int    `json:"replies"`
	InputTokens      int64  `json:"input_tokens"`
	CachedTokens     int64  `json:"cached_tokens"`
	CacheWriteTokens int64  `json:"cache_write_tokens"`
	OutputTokens     int64  `json:"output_tokens"`
	ReasoningTokens  int64  `json:"reasoning_tokens"`
	// USD is nil if any reply has no price. KnownUSD is the sum of those that have one.
	USD      *float64 `json:"cost_usd"`
	KnownUSD float64  `json:"known_cost_usd"`
	Unpriced int      `json:"unpriced_replies"`

	lastRun string
}

// Price is the cost in words, which never shows an unknown price as zero.
func (c Cost) Price() string {
	switch c.Unpriced {
	case 0:
		return fmt.Sprintf("$%.4f", c.KnownUSD)
	case c.Replies:
		return "unknown"
	}
	return fmt.Sprintf("$%.4f + %d unpriced", c.KnownUSD, c.Unpriced)
}

// Add counts one reply. The replies of a run must come together.
func (c *Cost) Add(run string, turn traces.ModelTurn) {
	if c.Runs == 0 || run != c.lastRun {
		c.Runs, c.lastRun = c.Runs+1, run
	}
	c.Replies++
	c.InputTokens += turn.InputTokens
	c.CachedTokens += turn.CachedTokens
	c.CacheWriteTokens += turn.CacheWriteTokens
	c.OutputTokens += turn.OutputTokens
	c.ReasoningTokens += turn.ReasoningTokens
	if turn.CostUSD == nil {
		c.Unpriced++
	} else {
		c.KnownUSD += *turn.CostUSD
	}
	if c.USD = nil; c.Unpriced == 0 {
		c.USD = new(c.KnownUSD)
	}
}

// Costs sums replies, not the totals at a run's end, so that a killed run counts too.
type Costs struct {
	// By is one of Groupings.
	By    string
	Total Cost
	// Unanswered counts requests with no reply in the trace, which a provider may have billed.
	Unanswered int

	groups map[string]*Cost
	asking bool
}

// Add takes the next event. Each run's events must come together, in order.
func (c *Costs) Add(run traces.Run, e traces.Event) {
	switch b := e.Body.(type) {
	case traces.RunStart:
		c.asking = false
	case traces.ModelRequest:
		c.Unanswered++
		c.asking = true
	case traces.ModelTurn:
		if c.asking {
			c.Unanswered--
		}
		c.asking = false
		c.group(c.key(run, e.Time, b.Model)).Add(run.Trace, b)
		c.Total.Add(run.Trace, b)
	}
}

func (c *Costs) key(run traces.Run, at time.Time, model string) string {
	switch c.By {
	case "model":
		return model
	case "session":
		return run.Session
	case "day":
		return at.UTC().Format(time.DateOnly)
	}
	return run.Agent
}

func (c *Costs) group(key string) *Cost {
	if c.groups == nil {
		c.groups = map[string]*Cost{}
	}
	if c.groups[key] == nil {
		c.groups[key] = &Cost{Key: key}
	}
	return c.groups[key]
}

// Rows returns the groups in the order of their keys.
func (c *Costs) Rows() []*Cost {
	return slices.SortedFunc(maps.Values(c.groups), func(a, b *Cost) int { return cmp.Compare(a.Key, b.Key) })
}
