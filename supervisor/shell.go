package supervisor

import (
	"cmp"
	"context"
	"io"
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
	c.decision = r.decide(c, true)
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
	if refusal := maskWritten(c); refusal != "" {
		return sandbox.Result{}, r.fail(c, refusal)
	}
	if c.decision.Verdict != policy.Allow {
		denial, err := r.permit(ctx, c, ApprovalRequest{Tool: c.Name, Command: c.args.Command, Paths: paths})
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
	result, _, err := r.command(ctx, c, sandbox.Command{Args: sandbox.Shell(c.args.Command), Timeout: c.args.Timeout()})
	return result, err
}

// command runs a call's command and concludes the call, with the output so far even if it was
// cut short. The command's own writers, if any, get its bytes unmasked.
func (r *run) command(ctx context.Context, c *call, command sandbox.Command) (result sandbox.Result, hints []string, err error) {
	output := tools.NewOutput(r.Limits.ResultBytes)
	stdout, stderr := r.secrets.Writer(output), r.secrets.Writer(output)
	command.ID, command.Write, command.Approved = c.ID, c.decision.Write, c.decision.Approved
	command.Stdout = io.MultiWriter(stdout, cmp.Or(command.Stdout, io.Discard))
	if command.Stderr != nil {
		command.Stderr = io.MultiWriter(stderr, command.Stderr)
	}
	result, runErr := r.box.Run(ctx, command)
	cut := runErr != nil || result.Limit != ""
	stdout.Flush(cut)
	stderr.Flush(cut)
	hints = r.readHints(output.String(), command, result.Refused)
	traced := traces.ToolResult{
		Output: tools.Report(output, outbound(r, result), runErr, hints...), Failed: cut || result.ExitCode != 0,
		Changed: result.Changed, Refused: tracedRefusals(result.Refused), Limit: result.Limit,
	}
	if runErr == nil {
		traced.ExitCode = &result.ExitCode
	}
	return result, hints, cmp.Or(r.conclude(c, traced), boxFailure(ctx, runErr))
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
