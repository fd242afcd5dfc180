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
	op.Seen, op.Since = r.seenBy(c), r.seen.Since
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

// seenBy returns what the model knew of a file when it made a call. The calls of a turn are
// made together, so a change knows nothing of what a read beside it shows.
func (r *run) seenBy(c *call) sandbox.Seen {
	if earlier, ok := r.seenBeforeTurn[r.realPath(c)]; ok && c.Name != "read_file" {
		return earlier
	}
	return r.seen.Files[r.realPath(c)]
}

// noteSeen keeps what a call's result tells the model of its file.
func (r *run) noteSeen(c *call, result sandbox.FileResult) {
	path := r.realPath(c)
	if result.Seen == (sandbox.Seen{}) || result.Seen == r.seenBy(c) {
		return
	}
	if c.Name != "read_file" && !result.Failed {
		delete(r.seenBeforeTurn, path) // The model knows what it wrote.
	} else if _, ok := r.seenBeforeTurn[path]; !ok && r.seenBeforeTurn != nil {
		r.seenBeforeTurn[path] = r.seen.Files[path]
	}
	r.seen.Files[path] = result.Seen
}

func (r *run) concludeFile(ctx context.Context, c *call, result sandbox.FileResult, opErr error) error {
	if opErr != nil {
		result.Text, result.Failed = "Interrupted: "+opErr.Error(), true
	} else if _, early := r.seenBeforeTurn[r.realPath(c)]; early && result.Failed && c.Name == "write_file" {
		result.Text += "\nA read in the same turn as this call does not count: look at its result, then write again."
	}
	r.noteSeen(c, result)
	err := r.conclude(c, traces.ToolResult{
		Output: r.fileText(c, result), Failed: result.Failed, Changed: result.Changed, Refused: tracedRefusals(result.Refused),
	})
	return cmp.Or(err, boxFailure(ctx, opErr))
}
