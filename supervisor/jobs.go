package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

// settleTime lets a waiting read take in the rest of a burst of output, or the end that follows it.
const settleTime = 250 * time.Millisecond

// job is a background command.
type job struct {
	id      string
	command sandbox.Command
	kill    context.CancelFunc
	unread  *tools.Output
	// printed holds a token if output has come since the last read.
	printed chan struct{}

	// The fields below done may be read once it is closed.
	done   chan struct{}
	result sandbox.Result
	killed bool
	// err is a failure of the sandbox or the trace, which ends the run.
	err error
}

// Write takes output that is masked already.
func (j *job) Write(p []byte) (int, error) {
	n, err := j.unread.Write(p)
	if n > 0 {
		select {
		case j.printed <- struct{}{}:
		default:
		}
	}
	return n, err
}

// startJob never starts a command again as a writer, as shell does: others may be using it by then.
func (r *run) startJob(ctx context.Context, c *call) error {
	if going := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return closed(j.done) }); len(going) >= tools.MaxJobs {
		return r.fail(c, fmt.Sprintf("Not run: %d background commands are running, which is the limit. End one with shell_kill.", tools.MaxJobs))
	}
	if refusal := maskWritten(c); refusal != "" {
		return r.fail(c, refusal)
	}
	denial, err := r.permit(ctx, c, ApprovalRequest{Tool: c.Name, Command: c.args.Command})
	if err != nil {
		return err
	}
	if denial != "" {
		return r.fail(c, denial)
	}
	j := &job{
		id:      fmt.Sprintf("bg%d", len(r.jobs)+1),
		command: sandbox.Command{ID: c.ID, Args: sandbox.Shell(c.args.Command), Write: c.decision.Write, Approved: c.decision.Approved},
		unread:  tools.NewOutput(r.Limits.ResultBytes), printed: make(chan struct{}, 1), done: make(chan struct{}),
	}
	ctx, j.kill = context.WithCancel(ctx)
	r.jobs = append(r.jobs, j)
	go r.runJob(ctx, j)
	access := "The workspace is read-only to it."
	if j.command.Write {
		access = "It may change the workspace."
	}
	return r.conclude(c, traces.ToolResult{Output: fmt.Sprintf("Started %s. %s Use shell_read for its output and shell_kill to end it.", j.id, access)})
}

// runJob traces the command's end itself, since nobody may ever read it.
func (r *run) runJob(ctx context.Context, j *job) {
	defer close(j.done)
	defer j.kill()
	command, output := j.command, r.secrets.Writer(j)
	// The call that started it ends first, and a model may use that call's id again.
	command.ID, command.Stdout = command.ID+"/"+j.id, output
	result, err := r.box.Run(ctx, command)
	output.Flush(err != nil || result.Limit != "")
	j.result, j.killed = result, err != nil
	end := traces.JobEnd{Call: j.command.ID, Job: j.id, Changed: result.Changed, Refused: tracedRefusals(result.Refused), Limit: result.Limit}
	if err == nil {
		end.ExitCode = &result.ExitCode
	} else if ctx.Err() == nil {
		j.err = boxFailure(ctx, err)
	}
	r.noteUnrecorded(end.Refused)
	j.err = cmp.Or(r.endChanges(command.ID), r.record(end), j.err)
}

// readJob serves shell_read, and shell_kill, which is a last read.
func (r *run) readJob(ctx context.Context, c *call) error {
	at := slices.IndexFunc(r.jobs, func(j *job) bool { return j.id == c.args.ID })
	if at < 0 {
		return r.fail(c, fmt.Sprintf("No background command of this run has the id %.80q. It has started %d, numbered from bg1.", c.args.ID, len(r.jobs)))
	}
	j := r.jobs[at]
	if c.Name == tools.ShellKill {
		j.kill()
		<-j.done
	}
	j.await(ctx, c.args.Patience())
	// Asked before the output is taken, so that an end is never reported ahead of the last bytes.
	ended := closed(j.done)
	output := j.take()
	if !ended {
		hints := r.readHints(output.String(), j.command, nil)
		return r.conclude(c, traces.ToolResult{Output: tools.Progress(output, j.id, nil, false, hints...)})
	}
	hints := r.readHints(output.String(), j.command, j.result.Refused)
	if !j.command.Write && len(refusedWrites(j.result)) > 0 {
		hints = append(hints, "it ran read-only; if it must change the workspace, start it again with write: true")
	}
	result := outbound(r, j.result)
	return cmp.Or(r.conclude(c, traces.ToolResult{
		Output: tools.Progress(output, j.id, &result, j.killed, hints...),
		Failed: j.err != nil || !j.killed && result.ExitCode != 0,
	}), j.err)
}

// await returns when the command has ended or has printed something, or patience is up.
func (j *job) await(ctx context.Context, patience time.Duration) {
	ctx, cancel := clock.WithTimeout(ctx, patience, context.DeadlineExceeded)
	defer cancel()
	select {
	case <-j.printed:
		j.settle(ctx)
	case <-j.done:
	case <-ctx.Done():
	}
}

func (j *job) settle(ctx context.Context) {
	select {
	case <-time.After(settleTime):
	case <-j.done:
	case <-ctx.Done():
	}
}

func (j *job) take() *tools.Output {
	select {
	case <-j.printed:
	default:
	}
	return j.unread.Take()
}

// endJobs ends what is still running, and returns when every end is in the trace.
func (r *run) endJobs() (err error) {
	for _, j := range r.jobs {
		j.kill()
	}
	for _, j := range r.jobs {
		<-j.done
		err = cmp.Or(err, j.err)
	}
	return err
}
