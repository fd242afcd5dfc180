package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// maxArgumentBytes lets a call fit a line of its trace, where escaping can make six bytes of one.
const maxArgumentBytes = 10 << 20

// call is one tool call on its way from the model to a result.
type call struct {
	model.Call
	args  tools.Args
	class policy.Class
	// path is where the path argument leads.
	path     string
	decision policy.Decision
	started  time.Time
	result   model.Result
}

// serve answers one turn's calls in order. Consecutive run_agent calls overlap; any other
// call waits for them, so that no subagent sees a write early or misses an earlier one.
func (r *run) serve(ctx context.Context, asked []model.Call) ([]model.Result, error) {
	calls := make([]call, len(asked))
	errs := make([]error, len(asked))
	r.seenBeforeTurn = map[string]sandbox.Seen{}
	var children sync.WaitGroup
	var err error
	for i := 0; i < len(asked) && err == nil && ctx.Err() == nil; i++ {
		c := &calls[i]
		if asked[i].Name != policy.RunAgent {
			children.Wait()
		}
		*c = r.examine(asked[i], i)
		err = r.begin(ctx, c, func(rest func() error) { children.Go(func() { errs[i] = rest() }) })
	}
	children.Wait()
	results := make([]model.Result, len(calls))
	for i, c := range calls {
		results[i] = c.result
	}
	return results, cmp.Or(err, cmp.Or(errs...), ctx.Err())
}

// examine decodes the call at a position in its turn, and decides on it.
func (r *run) examine(asked model.Call, position int) call {
	c := call{Call: asked}
	var err error
	if position >= r.Limits.Calls {
		reason := fmt.Sprintf("reached the limit of %d calls in one turn (--max-calls)", r.Limits.Calls)
		r.fallShort(reason)
		c.deny(reason + "; make this call in a later turn")
	} else if !r.rights.Tools.Has(c.Name) {
		c.deny(fmt.Sprintf("%.80q is not one of this run's tools, which are %s", c.Name, strings.Join(r.rights.Tools, ", ")))
	} else if len(c.Arguments) > maxArgumentBytes {
		c.deny(fmt.Sprintf("the arguments are over the limit of %d MiB", maxArgumentBytes>>20))
	} else if model.TooDeep(c.Arguments) {
		c.deny(fmt.Sprintf("the arguments are nested more than %d deep", model.MaxNesting))
	} else if policy.IsMCP(c.Name) {
		c.decision = r.decide(&c, false) // Its server checks the arguments.
	} else if c.args, err = tools.Decode(c.Name, c.Arguments); err != nil {
		c.deny(err.Error())
	} else if c.Name == tools.ReportFindings {
		c.decision = policy.Decision{Verdict: policy.Allow, Reason: "it changes nothing"}
	} else {
		c.class = c.args.Class()
		if c.args.Path != "" {
			c.path = r.workspace.Resolve(c.args.Path)
		}
		c.decision = r.decide(&c, false)
	}
	return c
}

func (c *call) deny(reason string) {
	c.decision = policy.Decision{Verdict: policy.Deny, Reason: reason}
}

// begin carries out a call. Only a dispatch outlasts it, through spawn.
func (r *run) begin(ctx context.Context, c *call, spawn func(func() error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.Name == policy.RunAgent && c.decision.Verdict != policy.Deny {
		return r.dispatch(ctx, c, spawn)
	}
	if (c.Name == policy.WebSearch || c.Name == policy.WebFetch) && c.decision.Verdict != policy.Deny {
		return r.web(ctx, c)
	}
	if err := r.announce(c); err != nil {
		return err
	}
	switch {
	case c.decision.Verdict == policy.Deny:
		return r.refuse(c)
	case c.Name == tools.ReportFindings:
		return r.reportFindings(ctx, c)
	case c.Name == tools.Shell:
		return r.shell(ctx, c)
	case c.Name == policy.VectorSearch, c.Name == policy.IngestDocs, c.Name == policy.Embedding:
		return r.index(ctx, c)
	case policy.IsMCP(c.Name):
		return r.mcp(ctx, c)
	case strings.HasPrefix(c.Name, "git_"):
		return r.git(ctx, c)
	case strings.HasPrefix(c.Name, "shell_"), c.Name == policy.WaitAgent, c.Name == policy.StopAgent:
		return r.background(ctx, c)
	default:
		return r.file(ctx, c)
	}
}

// announce traces a call and the decision on it. One conclude follows each.
func (r *run) announce(c *call) error {
	c.started = time.Now()
	if err := r.checkFolder(); err != nil {
		return err
	}
	if err := r.learnSecrets(); err != nil {
		return err
	}
	event := traces.ToolCall{
		Call: c.ID, Tool: c.Name, Arguments: r.tracedArguments(c.Arguments),
		Decision: c.decision.Verdict.String(), Reason: c.decision.Reason, Write: c.decision.Write,
	}
	if c.args.Command != "" {
		event.Class = c.class.String()
	}
	if err := r.record(event); err != nil {
		return err
	}
	return r.log.Started(c.ID)
}

// tracedArguments embeds only what any reader of the trace can parse, and quotes the rest.
func (r *run) tracedArguments(arguments string) json.RawMessage {
	if len(arguments) > maxArgumentBytes {
		// Masked before the cut, which could leave half of a key.
		arguments = tools.Cut(outbound(r, arguments), r.Limits.ResultBytes)
	} else if !model.TooDeep(arguments) && utf8.ValidString(arguments) && json.Valid([]byte(arguments)) {
		return json.RawMessage(arguments)
	}
	quoted, _ := json.Marshal(arguments) // A string always marshals.
	return quoted
}

// conclude traces a call's result and keeps the same text for the model.
func (r *run) conclude(c *call, result traces.ToolResult) error {
	result.Call, result.Tool, result.DurationMS = c.ID, c.Name, time.Since(c.started).Milliseconds()
	// The call may have made a secret and printed it.
	unmasked := r.learnSecrets()
	unjournalled := r.endChanges(c.ID)
	r.noteUnrecorded(result.Refused)
	if unmasked != nil {
		result.Output, result.Failed = "The output is withheld: "+unmasked.Error(), true
	}
	// Masked before the cut, which could leave half of a key.
	result.Output = tools.Cut(outbound(r, result.Output), r.Limits.ResultBytes)
	c.result = model.Result{CallID: c.ID, Name: c.Name, Text: result.Output, Failed: result.Failed}
	return cmp.Or(r.record(result), r.log.Finished(c.result), unmasked, unjournalled)
}

func (r *run) fail(c *call, text string) error {
	return r.conclude(c, traces.ToolResult{Output: text, Failed: true})
}

func (r *run) refuse(c *call) error { return r.fail(c, "Refused, not run: "+c.decision.Reason) }
