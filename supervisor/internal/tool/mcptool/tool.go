// Package mcptool offers the tools of MCP servers to a run. A stdio server runs in a box of its own, with only
// its own grants; an HTTP server is reached from the supervisor, under the rules on hosts.
package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/jsontext"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/internal/mcp"
	"github.com/cordon/cordon/supervisor/internal/run"
	"github.com/cordon/cordon/supervisor/internal/tool"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// retryAfter is how long a server that would not start is left out, so that it does not hold up every run.
const retryAfter = 5 * time.Minute

// listing is what a server offered when a session first asked. Later runs start it only to call it.
type listing struct {
	tools  []mcp.Tool
	failed time.Time
}

// Servers is the servers of a session.
type Servers struct {
	List []Server
	// listings holds a listing by server.
	listings sync.Map
}

// Client is one run's use of the servers.
type Client struct {
	servers *Servers
	run     *run.Run
	links   []*link
}

// Add gives a run the servers' tools. The servers that it starts end with it.
func (s *Servers) Add(r *run.Run) *Client {
	k := &Client{servers: s, run: r}
	r.Add(run.Tool{Spec: tool.Spec{Name: policy.AnyMCP}, Prepare: k.prepare})
	r.OnEnd(k.end)
	return k
}

// prepare leaves the check of the arguments' names and types to the server.
func (k *Client) prepare(c *run.Call) (run.Action, error) {
	l, remote := k.find(c.Name)
	var arguments string
	return run.Action{
		Preview: func(_ context.Context, question *run.ApprovalRequest) run.Result {
			if l == nil {
				return run.Failure(fmt.Sprintf("Not run: no MCP server of this run offers %.80q.", c.Name))
			}
			if arguments = canonical(c.Arguments); arguments == "" {
				return run.Failure("Not run: the arguments must be one JSON object.")
			}
			if label := mask.Introduced("", run.Mask(k.run, arguments)); label != "" {
				return run.Failure("Refused, not run: the arguments hold a secret value, or " + label + ", which stands for one.")
			}
			question.Command = c.Name + " " + arguments
			return run.Result{}
		},
		Do: func(ctx context.Context) run.Result { return k.call(ctx, c, l, remote, arguments) },
	}, nil
}

// canonical encodes an object again, so that a repeated key cannot show the user one value and the
// server another. It returns "" for anything else.
func canonical(arguments string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &fields) != nil || fields == nil {
		return ""
	}
	return jsontext.Encode(fields)
}

func (k *Client) call(ctx context.Context, c *run.Call, l *link, tool, arguments string) run.Result {
	if err := k.checkAndTrace(ctx, l, c.ID, "call "+tool+" of"); err != nil {
		return run.Failure("Refused, not run: " + err.Error())
	}
	var result run.Result
	problem, err := k.use(ctx, l, cmp.Or(l.Timeout, callTimeout), func(ctx context.Context) (err error) {
		if p := l.process; p != nil {
			p.calling.Store(true)
			defer p.calling.Store(false)
		}
		result.Output, result.Failed, err = l.client.Call(ctx, tool, json.RawMessage(arguments))
		return err
	})
	if problem != "" {
		result.Output, result.Failed = "The call may or may not have taken effect, and another starts the server afresh: "+problem, true
	}
	_ = c.Abort(err)
	return result
}

// Offer describes the MCP tools that the run may use. A server that fails is left out, with a notice.
func (k *Client) Offer(ctx context.Context) (offered []model.Tool, err error) {
	for _, server := range k.servers.List {
		prefix := "mcp__" + server.Name + "__"
		if k.run.Rights.Tools.Has(prefix) || slices.ContainsFunc(k.run.Rights.Tools, func(tool string) bool { return strings.HasPrefix(tool, prefix) }) {
			k.links = append(k.links, &link{Server: server, checkHost: k.run.Approvals.HostGuard()})
		}
	}
	var group errgroup.Group
	for _, l := range k.links {
		group.Go(func() error { return run.Recovering(ctx, func(ctx context.Context) error { return k.list(ctx, l) }) })
	}
	err = group.Wait()
	for _, l := range k.links {
		for _, tool := range l.tools {
			if k.run.Rights.Tools.Has(tool.Name) {
				offered = append(offered, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
			}
		}
	}
	return run.Mask(k.run, offered), err
}

func (k *Client) list(ctx context.Context, l *link) (err error) {
	kept, _ := k.servers.listings.Load(l.Name)
	if known, ok := kept.(listing); ok && (known.failed.IsZero() || time.Since(known.failed) < retryAfter) {
		l.tools = known.tools
		return nil
	}
	if err := k.checkAndTrace(ctx, l, "", "list the tools of"); err != nil {
		return k.run.Trace.Record(traces.Notice{Text: fmt.Sprintf("going on without the MCP server %s: %v", l.Name, err)})
	}
	var unfit []string
	problem, err := k.use(ctx, l, cmp.Or(l.Timeout, startTimeout), func(ctx context.Context) (err error) {
		l.tools, unfit, err = l.client.Tools(ctx, l.Name)
		return err
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	if problem != "" {
		k.servers.listings.Store(l.Name, listing{failed: time.Now()})
		return k.run.Trace.Record(traces.Notice{Text: "going on without its tools, since " + problem})
	}
	k.servers.listings.Store(l.Name, listing{tools: l.tools})
	if len(unfit) == 0 {
		return nil
	}
	return k.run.Trace.Record(traces.Notice{Text: "left out, for a repeated name or a schema that is too long or no object: " + strings.Join(unfit, ", ")})
}

// find returns a tool's server, or nil, and that server's name for it.
func (k *Client) find(name string) (*link, string) {
	for _, l := range k.links {
		if at := slices.IndexFunc(l.tools, func(t mcp.Tool) bool { return t.Name == name }); at >= 0 {
			return l, l.tools[at].Remote
		}
	}
	return nil, ""
}

// end returns when the run's servers are gone, and their ends are in the trace.
func (k *Client) end() error {
	var closing errgroup.Group
	for _, l := range k.links {
		closing.Go(func() error { _, err := k.close(l); return err })
	}
	return closing.Wait()
}
