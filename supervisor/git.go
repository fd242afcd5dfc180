package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/git"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

const (
	// gitTimeout bounds each git in the sandbox, with its hooks, and a whole transfer.
	gitTimeout     = 10 * time.Minute
	defaultCommits = 20
)

// gitCall is a call of a git tool, which can take several commands.
type gitCall struct {
	*run
	call      *call
	workspace git.Workspace
	// total is what all of the commands changed and were refused.
	total sandbox.Result
	// broken ends the run. Any other error is a result for the model.
	broken error
}

// git carries out a call of a git tool, and concludes it.
func (r *run) git(ctx context.Context, c *call) error {
	if err := c.args.CheckGit(); err != nil {
		c.deny(err.Error())
		return r.refuse(c)
	}
	names, err := policy.NewSecrets(r.Grants.Secrets)
	if err != nil {
		return err
	}
	output := tools.NewOutput(r.Limits.ResultBytes)
	masked := r.secrets.Writer(output)
	g := &gitCall{run: r, call: c}
	g.workspace = git.Workspace{Run: g.inBox, Out: masked, Hidden: func(path string) bool { return names.Match(path) || g.hidden(path) }}
	err = g.do(ctx)
	masked.Flush(g.broken != nil || g.total.Limit != "" || ctx.Err() != nil)
	return cmp.Or(r.conclude(c, g.report(output, err)), g.broken)
}

func (g *gitCall) do(ctx context.Context) error {
	w, a, tool := g.workspace, g.call.args, g.call.Name
	if err := w.Check(ctx); err != nil {
		return err
	}
	if tool == "git_fetch" || tool == "git_push" {
		return g.transfer(ctx, tool == "git_push")
	}
	if err := g.getLeave(ctx, ApprovalRequest{Tool: tool, Command: a.GitCommand(tool)}); err != nil {
		return err
	}
	switch {
	case tool == "git_status":
		return w.Status(ctx)
	case tool == "git_diff":
		return w.Diff(ctx, a.Ref, a.Path, a.Staged)
	case tool == "git_log":
		return w.Log(ctx, a.Ref, a.Path, cmp.Or(int(a.Limit), defaultCommits))
	case tool == "git_commit":
		return g.commit(ctx)
	case a.Name == "":
		return w.Branches(ctx)
	case a.Delete:
		return w.Delete(ctx, a.Name)
	case a.Switch:
		return w.Switch(ctx, a.Name, a.Start)
	}
	return w.Create(ctx, a.Name, a.Start)
}

// commit traces a signature before it is made.
func (g *gitCall) commit(ctx context.Context) error {
	a := g.call.args
	var untraced error
	err := g.workspace.Commit(ctx, g.gitHost(), a.Message, a.Paths, a.All, func(action string) error {
		untraced = g.record(traces.Notice{Text: "git, outside the sandbox: " + action})
		return untraced
	})
	g.broken = cmp.Or(g.broken, untraced)
	return err
}

// getLeave returns the denial as an error.
func (g *gitCall) getLeave(ctx context.Context, request ApprovalRequest) error {
	denial, err := g.permit(ctx, g.call, request)
	if g.broken = err; err == nil && denial != "" {
		return errors.New(denial)
	}
	return err
}

func (g *gitCall) inBox(ctx context.Context, c git.Command) error {
	program := []string{"git", "-c", "core.quotePath=false"}
	if c.Script != "" {
		program = []string{"/bin/sh", "-c", c.Script, "git"}
	}
	result, err := g.box.Run(ctx, sandbox.Command{
		ID: g.call.ID, Args: append(program, c.Args...), Env: c.Env, Timeout: gitTimeout,
		Write: c.Write && g.call.decision.Write, Approved: g.call.decision.Approved,
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
	})
	g.total.Changed = append(g.total.Changed, result.Changed...)
	g.total.Refused = append(g.total.Refused, result.Refused...)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		g.broken = boxFailure(ctx, err)
		return err
	case result.Limit != "":
		g.total.Limit = result.Limit
		return fmt.Errorf("git was killed at a limit: %s", result.Limit)
	case result.ExitCode != 0:
		return git.Exit(result.ExitCode)
	}
	return nil
}

// hidden reports whether a rule or the sandbox closes a file. Of a link, git reads only the name that it holds.
func (g *gitCall) hidden(path string) bool {
	file := filepath.Join(g.Project.Root, path)
	if rule, found := policy.MatchPath(g.Rules, g.Project.Root, file); found && rule.Verdict == policy.Deny {
		return true
	}
	info, err := os.Lstat(file)
	return err == nil && info.Mode()&fs.ModeSymlink == 0 && g.box.Closed(path)
}

func (g *gitCall) report(output *tools.Output, err error) traces.ToolResult {
	slices.Sort(g.total.Changed)
	return traces.ToolResult{
		Output: tools.GitReport(output, outbound(g.run, g.total), g.secrets.Error(err)), Failed: err != nil,
		Changed: slices.Compact(g.total.Changed), Refused: tracedRefusals(g.total.Refused), Limit: g.total.Limit,
	}
}
