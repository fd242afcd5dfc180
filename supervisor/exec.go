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
	"github.com/cordon/cordon/supervisor/internal/tools"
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
	var result sandbox.Result
	outcome, err := r.perform(ctx, func(ctx context.Context) (err error) {
		result, err = r.exec(ctx, command)
		return err
	})
	if outcome.Status == traces.Stopped {
		err = cmp.Or(err, ctx.Err())
	}
	return ExecOutcome{Run: r.id, Result: result}, err
}

func (r *run) exec(ctx context.Context, command Exec) (sandbox.Result, error) {
	// Strings always marshal.
	arguments, _ := json.Marshal(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Dir     string   `json:"dir,omitempty"`
	}{r.task, command.Args, command.Dir})
	c := &call{
		Call:     model.Call{ID: "exec", Name: "exec", Arguments: string(arguments)},
		decision: policy.Decision{Verdict: policy.Allow, Write: command.Write, Reason: "the user's own command"},
	}
	if err := r.announce(c); err != nil {
		return sandbox.Result{}, err
	}
	output := tools.NewOutput(r.Limits.ResultBytes)
	stdout, stderr := r.secrets.Writer(output), r.secrets.Writer(output)
	boxed := sandbox.Command{
		ID: c.ID, Args: command.Args, Dir: command.Dir, Write: command.Write,
		Stdin: command.Stdin, Stdout: stdout, Timeout: r.Limits.Timeout,
	}
	if command.Stdout != nil {
		boxed.Stdout = io.MultiWriter(stdout, command.Stdout)
	}
	if command.Stderr != nil {
		boxed.Stderr = io.MultiWriter(stderr, command.Stderr)
	}
	result, err := r.box.Run(ctx, boxed)
	stdout.Flush()
	stderr.Flush()
	if result.Limit != "" {
		r.fallShort(result.Limit)
	}
	return result, r.concludeCommand(ctx, c, output, result, err)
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
