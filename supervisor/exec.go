package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// Exec is one command that the user runs in the sandbox, with no model and no classifier.
type Exec struct {
	// Args holds the program and its arguments.
	Args []string
	// Dir is the working directory; empty means the workspace.
	Dir string
	// Write lets the command change the workspace.
	Write bool
	// Stdin may be nil, for no input.
	Stdin io.Reader
	// Stdout and Stderr get the command's bytes unchanged. A nil Stderr joins it to Stdout.
	Stdout, Stderr io.Writer
}

// ExecOutcome is how an Exec ended.
type ExecOutcome struct {
	// Run is the run's id.
	Run    string
	Result sandbox.Result
	// Hints are guesses, from the output, at reads that the sandbox denied.
	Hints []string
}

// Exec runs one command as a traced run of the agent "exec". The command's own failure is not
// an error. If ctx ends first, Exec returns the outcome so far with ctx's error.
func (s *Session) Exec(ctx context.Context, command Exec) (ExecOutcome, error) {
	if len(command.Args) == 0 {
		return ExecOutcome{}, usagef("there is no command to run")
	}
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	tier := policy.ReadOnly
	if command.Write {
		tier = policy.Full
	}
	r := s.shared.newRoot(agents.Definition{Name: "exec", Tools: policy.TierTools(tier)}, commandLine(command.Args))
	r.modelName = ""
	// Profiles and modes bind models. The rules on paths and hosts hold here too.
	r.rights = policy.Rights{Tools: r.agent.Tools, Rules: s.shared.Rules}
	var result ExecOutcome
	outcome, err := r.perform(ctx, func(ctx context.Context) (err error) {
		result, err = r.exec(ctx, command)
		return err
	})
	if outcome.Status == traces.Stopped {
		err = cmp.Or(err, ctx.Err())
	}
	result.Run = r.id
	return result, err
}

func (r *run) exec(ctx context.Context, command Exec) (ExecOutcome, error) {
	// Strings always marshal.
	arguments, _ := json.Marshal(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Dir     string   `json:"dir,omitempty"`
	}{r.task, command.Args, command.Dir})
	c := &call{
		Call:     model.Call{ID: "exec", Name: "exec", Arguments: string(arguments)},
		decision: policy.Decision{Verdict: policy.Allow, Write: command.Write, Approved: true, Reason: "the user's own command"},
	}
	if err := r.announce(c); err != nil {
		return ExecOutcome{}, err
	}
	result, hints, err := r.command(ctx, c, sandbox.Command{
		Args: command.Args, Dir: command.Dir, Timeout: r.Limits.Timeout,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	})
	if result.Limit != "" {
		r.fallShort(result.Limit)
	}
	return ExecOutcome{Result: result, Hints: hints}, err
}

// commandLine spells args as they would be typed into a shell.
func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		word, err := syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			word = strconv.Quote(arg)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
