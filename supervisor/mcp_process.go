package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/traces"
)

const (
	// mcpGrace is how long a server gets to exit once its input has ended.
	mcpGrace = time.Second
	// mcpLastWords bounds what is kept of a server's stderr.
	mcpLastWords = 2 << 10
)

// mcpProcess is a stdio server in its box.
type mcpProcess struct {
	// id names its changes in the journal.
	id     string
	input  *io.PipeWriter
	output *io.PipeReader
	stderr *tools.Output
	kill   context.CancelFunc
	// calling is set while a call that passed the approval gate is open.
	calling atomic.Bool

	// The fields below done may be read once it is closed.
	done   chan struct{}
	result sandbox.Result
	err    error
}

// startMCP runs a server until stopMCP. The context bounds only the start.
func (r *run) startMCP(ctx context.Context, l *mcpLink) (_ *mcpProcess, err error) {
	p := &mcpProcess{id: "mcp/" + l.Name, stderr: tools.NewOutput(mcpLastWords), done: make(chan struct{})}
	empty, err := os.MkdirTemp("", "cordon-mcp-")
	if err != nil {
		return nil, err
	}
	box, writes, err := r.startMCPBox(ctx, l, p, empty)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(empty))
	}
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	p.input, p.output = input, output
	ctx, p.kill = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(p.done)
		stderr := r.secrets.Writer(p.stderr)
		p.result, p.err = box.Run(ctx, sandbox.Command{ID: p.id, Args: l.Command, Env: l.Env, Write: writes, Stdin: stdin, Stdout: stdout, Stderr: stderr})
		stderr.Flush(p.err != nil)
		stdin.Close()
		stdout.Close()
		_ = errors.Join(box.Close(), os.RemoveAll(empty)) // The processes are gone either way.
	}()
	return p, nil
}

func (r *run) startMCPBox(ctx context.Context, l *mcpLink, p *mcpProcess, empty string) (_ *sandbox.Box, writes bool, err error) {
	spec, err := r.mcpSpec(ctx, l.MCPServer, empty)
	if err != nil {
		return nil, false, err
	}
	spec.Connect, spec.CheckHost = r.connect, l.admit
	if spec.Workspace == r.workspace {
		spec.Recorder = sandbox.Recorder{Before: r.mcpGate(l.MCPServer, p), Report: r.journal.Report}
	}
	if err := r.record(traces.Notice{Text: "starting the MCP server " + l.Name + ": " + commandLine(l.Command) + " (" + l.describeGrants() + ")"}); err != nil {
		return nil, false, err
	}
	if err := r.traceGiven(p.id, l.Secrets); err != nil {
		return nil, false, err
	}
	box, err := sandbox.Start(ctx, spec)
	return box, spec.Write, err
}

// stopMCP traces a server's end as that of a background command.
func (r *run) stopMCP(l *mcpLink) (lastWords string, err error) {
	p := l.process
	p.input.Close()
	p.output.Close()
	timer := clock.AfterFunc(mcpGrace, p.kill)
	<-p.done
	timer.Stop()
	p.kill()
	end := traces.JobEnd{Job: p.id, Refused: tracedRefusals(p.result.Refused), Limit: p.result.Limit}
	if l.ReadWorkspace || l.WriteWorkspace {
		end.Changed = p.result.Changed
	}
	if p.err == nil {
		end.ExitCode = &p.result.ExitCode
	}
	return p.lastWords(l.MCPServer), cmp.Or(r.endChanges(p.id), r.record(end))
}

func (p *mcpProcess) lastWords(server MCPServer) (text string) {
	switch {
	case p.result.Limit != "":
		text = "; it hit a limit: " + p.result.Limit
	case p.err == nil && p.result.ExitCode != 0:
		text = fmt.Sprintf(`; it exited with status %d (%s; "sandbox" in its entry grants more)`, p.result.ExitCode, server.describeGrants())
	case p.err != nil && !errors.Is(p.err, context.Canceled):
		text = "; " + p.err.Error()
	}
	if said := strings.TrimSpace(p.stderr.String()); said != "" {
		text += "; it said:\n" + said
	}
	return text
}
