package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/internal/mcp"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// mcpRetry is how long a server that would not start is left out, so that it does not hold up every run.
const mcpRetry = 5 * time.Minute

// mcpListing is what a server offered when a session first asked. Later runs start it only to call it.
type mcpListing struct {
	tools  []mcp.Tool
	failed time.Time
}

// offerMCP describes the MCP tools that the run may use. A server that fails is left out, with a notice.
func (r *run) offerMCP(ctx context.Context) (offered []model.Tool, err error) {
	for _, server := range r.MCP {
		prefix := "mcp__" + server.Name + "__"
		if r.rights.Tools.Has(prefix) || slices.ContainsFunc(r.rights.Tools, func(tool string) bool { return strings.HasPrefix(tool, prefix) }) {
			r.links = append(r.links, &mcpLink{MCPServer: server, admit: r.hostGuard()})
		}
	}
	errs := make([]error, len(r.links))
	var listing sync.WaitGroup
	for i, l := range r.links {
		listing.Go(func() { errs[i] = contain(ctx, func(ctx context.Context) error { return r.listMCP(ctx, l) }) })
	}
	listing.Wait()
	for _, l := range r.links {
		for _, tool := range l.tools {
			if r.rights.Tools.Has(tool.Name) {
				offered = append(offered, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
			}
		}
	}
	return outbound(r, offered), cmp.Or(errs...)
}

func (r *run) listMCP(ctx context.Context, l *mcpLink) (err error) {
	kept, _ := r.listings.Load(l.Name)
	if known, ok := kept.(mcpListing); ok && (known.failed.IsZero() || time.Since(known.failed) < mcpRetry) {
		l.tools = known.tools
		return nil
	}
	if err := r.announceMCP(ctx, l, "", "list the tools of"); err != nil {
		return r.record(traces.Notice{Text: fmt.Sprintf("going on without the MCP server %s: %v", l.Name, err)})
	}
	var unfit []string
	problem, err := r.useMCP(ctx, l, cmp.Or(l.Timeout, mcpStartTimeout), func(ctx context.Context) (err error) {
		l.tools, unfit, err = l.client.Tools(ctx, l.Name)
		return err
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	if problem != "" {
		r.listings.Store(l.Name, mcpListing{failed: time.Now()})
		return r.record(traces.Notice{Text: "going on without its tools, since " + problem})
	}
	r.listings.Store(l.Name, mcpListing{tools: l.tools})
	if len(unfit) == 0 {
		return nil
	}
	return r.record(traces.Notice{Text: "left out, for a repeated name or a schema that is too long or no object: " + strings.Join(unfit, ", ")})
}

// mcp calls a server's tool, after approval if the decision calls for one.
func (r *run) mcp(ctx context.Context, c *call) error {
	l, tool := r.findMCP(c.Name)
	if l == nil {
		return r.fail(c, fmt.Sprintf("Not run: no MCP server of this run offers %.80q.", c.Name))
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(c.Arguments), "{}")), &fields) != nil || fields == nil {
		return r.fail(c, "Not run: the arguments must be one JSON object.")
	}
	// Encoded again, so that a repeated key cannot show the user one value and the server another.
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields) // They were just decoded.
	arguments := strings.TrimSpace(encoded.String())
	if label := mask.Introduced("", outbound(r, arguments)); label != "" {
		return r.fail(c, "Refused, not run: the arguments hold a secret value, or "+label+", which stands for one.")
	}
	denial, err := r.permit(ctx, c, ApprovalRequest{Tool: c.Name, Command: c.Name + " " + arguments})
	if err != nil {
		return err
	}
	if denial != "" {
		return r.fail(c, denial)
	}
	if err := r.announceMCP(ctx, l, c.ID, "call "+tool+" of"); err != nil {
		return r.fail(c, "Refused, not run: "+err.Error())
	}
	var result traces.ToolResult
	problem, err := r.useMCP(ctx, l, cmp.Or(l.Timeout, mcpCallTimeout), func(ctx context.Context) (err error) {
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
	return cmp.Or(r.conclude(c, result), err)
}

// findMCP returns a tool's server, or nil, and that server's name for it.
func (r *run) findMCP(name string) (*mcpLink, string) {
	for _, l := range r.links {
		if at := slices.IndexFunc(l.tools, func(t mcp.Tool) bool { return t.Name == name }); at >= 0 {
			return l, l.tools[at].Remote
		}
	}
	return nil, ""
}

// endMCP returns when the run's servers are gone, and their ends are in the trace.
func (r *run) endMCP() error {
	errs := make([]error, len(r.links))
	var closing sync.WaitGroup
	for i, l := range r.links {
		closing.Go(func() { _, errs[i] = r.closeMCP(l) })
	}
	closing.Wait()
	return cmp.Or(errs...)
}
