package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/supervisor/internal/mcp"
	"github.com/cordon/cordon/traces"
)

const (
	mcpStartTimeout = time.Minute
	mcpCallTimeout  = 2 * time.Minute
)

// MCPServer is a Model Context Protocol server that the user trusts. It has a Command or a URL.
type MCPServer struct {
	// Name stands in its tools' names. It holds letters, digits, hyphens and single inner underscores.
	Name string
	// Command starts a stdio server, in a sandbox of its own.
	Command []string
	// Env holds the command's variables, as NAME=VALUE.
	Env []string
	// ReadWorkspace and WriteWorkspace open the workspace to the command. Otherwise it starts in an empty folder.
	ReadWorkspace, WriteWorkspace bool
	// Read, Write and Hosts are its further grants. Those of Options.Grants do not apply to it.
	Read, Write, Hosts []string
	// URL is the endpoint of a streamable HTTP server, and Headers go with each request to it.
	URL     string
	Headers map[string]string
	// Secrets lists values to mask.
	Secrets []string
	// Timeout bounds the start and each call. Zero means one minute and two.
	Timeout time.Duration
}

// mcpLink is one run's use of one server.
type mcpLink struct {
	MCPServer
	tools []mcp.Tool
	// client is nil while the server is not running, and process for an HTTP server too.
	client  *mcp.Client
	process *mcpProcess
	// admit applies the rules on hosts.
	admit func(context.Context, string) error
}

// openMCP starts a session with a server. The caller closes the link, after an error too.
func (r *run) openMCP(ctx context.Context, l *mcpLink) (err error) {
	if l.URL != "" {
		l.client, err = mcp.OverHTTP(ctx, l.URL, l.Headers)
		return err
	}
	if l.process, err = r.startMCP(ctx, l); err != nil {
		return err
	}
	l.client, err = mcp.OverPipes(ctx, l.process.output, l.process.input)
	return err
}

// announceMCP applies the rules on hosts to an HTTP server, and traces what is about to go there.
func (r *run) announceMCP(ctx context.Context, l *mcpLink, call, what string) error {
	if l.URL == "" {
		return nil
	}
	address, err := url.Parse(l.URL)
	if err != nil {
		return errors.New("its url is not valid")
	}
	port := address.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[address.Scheme]
	}
	if err := l.admit(ctx, net.JoinHostPort(address.Hostname(), port)); err != nil {
		return err
	}
	return r.record(traces.Transfer{Call: call, Host: address.Hostname(), Text: fmt.Sprintf("%s the MCP server %s at %s", what, l.Name, address.Host)})
}

// closeMCP ends a server, and returns its last words and any failure to record its end.
func (r *run) closeMCP(l *mcpLink) (lastWords string, err error) {
	if l.client != nil {
		l.client.Close()
	}
	if l.process != nil {
		lastWords, err = r.stopMCP(l)
	}
	l.client, l.process = nil, nil
	return lastWords, err
}

// useMCP does work with a server, which it starts if need be. After a problem the server is
// ended, so that the next use starts afresh. Only a broken trace or journal is an error.
func (r *run) useMCP(ctx context.Context, l *mcpLink, limit time.Duration, work func(context.Context) error) (problem string, err error) {
	ctx, cancel := clock.WithTimeout(ctx, limit, fmt.Errorf(`no answer within %s ("timeout" in its entry)`, limit))
	defer cancel()
	if l.process != nil && closed(l.process.done) {
		if _, err := r.closeMCP(l); err != nil {
			return "", err
		}
	}
	if l.client == nil {
		err = r.openMCP(ctx, l)
	}
	if err == nil {
		if err = work(ctx); err == nil {
			return "", nil
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	problem = fmt.Sprintf("the MCP server %s failed: %v", l.Name, err)
	lastWords, err := r.closeMCP(l)
	return problem + lastWords, err
}
