package supervisor

import (
	"cmp"
	"context"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/traces"
)

// file runs a file tool. A change that needs approval is previewed first, so that the user
// sees its diff and is never asked about one that cannot be made.
func (r *run) file(ctx context.Context, c *call) error {
	if refusal := maskWritten(c); refusal != "" {
		return r.fail(c, refusal)
	}
	op := c.args.FileOp(c.Name)
	op.ID, op.MaxBytes = c.ID, r.Limits.ResultBytes
	op.Seen, op.Since = r.seen.Files[r.realPath(c)], r.seen.Since
	if c.decision.Verdict != policy.Allow {
		op.Preview = true
		preview, err := r.box.File(ctx, op)
		if err != nil || preview.Failed {
			return r.concludeFile(ctx, c, preview, err)
		}
		denial, err := r.permit(ctx, c, ApprovalRequest{Tool: c.Name, Diff: preview.Diff, Paths: []string{r.realPath(c)}})
		if err != nil {
			return err
		}
		if denial != "" {
			return r.fail(c, denial)
		}
		// The approval is for that diff, so it does not cover a file that has changed since.
		op.Preview, op.Base = false, preview.Base
	}
	op.Approved = c.decision.Approved
	result, err := r.box.File(ctx, op)
	return r.concludeFile(ctx, c, result, err)
}

// realPath gives a file one name, whatever links and spelling the model used.
func (r *run) realPath(c *call) string { return strings.TrimPrefix(c.path, r.workspace.Root()+"/") }

func (r *run) concludeFile(ctx context.Context, c *call, result sandbox.FileResult, opErr error) error {
	if opErr != nil {
		result.Text, result.Failed = "Interrupted: "+opErr.Error(), true
	} else if result.Seen != (sandbox.Seen{}) {
		r.seen.Files[r.realPath(c)] = result.Seen
	}
	err := r.conclude(c, traces.ToolResult{
		Output: r.fileText(c, result), Failed: result.Failed, Changed: result.Changed, Refused: tracedRefusals(result.Refused),
	})
	return cmp.Or(err, boxFailure(ctx, opErr))
}
