package supervisor

import (
	"cmp"
	"context"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

// shell runs a command. An unknown one that fails read-only after refused writes is decided on
// again, with those paths; the trace then has a second call and result under the same id.
func (r *run) shell(ctx context.Context, c *call) error {
	result, err := r.attempt(ctx, c, nil)
	paths := refusedWrites(result)
	if err != nil || c.class != policy.Unknown || c.decision.Write || result.ExitCode == 0 || len(paths) == 0 {
		return err
	}
	c.decision = policy.Decide(r.rights, policy.Call{Tool: c.Name, Class: c.class, Retry: true})
	if c.decision.Verdict == policy.Deny || !c.decision.Write {
		return nil
	}
	if err := r.announce(c); err != nil {
		return err
	}
	_, err = r.attempt(ctx, c, paths)
	return err
}

// attempt runs the command once, after approval if its decision calls for one, and concludes the call.
func (r *run) attempt(ctx context.Context, c *call, paths []string) (sandbox.Result, error) {
	if c.decision.Verdict != policy.Allow {
		denial, err := r.approve(ctx, c.ID, ApprovalRequest{Tool: c.Name, Command: c.args.Command, Paths: paths})
		if err != nil {
			return sandbox.Result{}, err
		}
		if denial != "" {
			if earlier := c.result.Text; earlier != "" {
				denial += "\n\nThe command had first run read-only, with this result:\n" + earlier
			}
			return sandbox.Result{}, r.fail(c, denial)
		}
	}
	output := tools.NewOutput(r.Limits.ResultBytes)
	masked := r.secrets.Writer(output)
	result, err := r.box.Run(ctx, sandbox.Command{
		ID: c.ID, Args: sandbox.Shell(c.args.Command), Write: c.decision.Write,
		Stdout: masked, Timeout: c.args.Timeout(),
	})
	masked.Flush()
	return result, r.concludeCommand(ctx, c, output, result, err)
}

// concludeCommand keeps the output so far even when runErr cut the command short.
func (r *run) concludeCommand(ctx context.Context, c *call, output *tools.Output, result sandbox.Result, runErr error) error {
	traced := traces.ToolResult{
		Failed:  runErr != nil || result.ExitCode != 0 || result.Limit != "",
		Changed: result.Changed, Refused: tracedRefusals(result.Refused), Limit: result.Limit,
	}
	if runErr == nil {
		traced.ExitCode = &result.ExitCode
	}
	traced.Output = tools.Report(output, outbound(r, result), runErr)
	return cmp.Or(r.conclude(c, traced), boxFailure(ctx, runErr))
}

// refusedWrites lists the paths that a writing command would have been allowed to change.
func refusedWrites(result sandbox.Result) []string {
	var paths []string
	for _, refusal := range result.Refused {
		if refusal.Kind == "write" {
			paths = append(paths, refusal.Target)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
