// Package mcp is the client's side of the Model Context Protocol, for tools only.
//
// A server gets nothing but calls: no sampling, roots or questions to the user. Every wait ends
// with its context, whatever the server does. Confining a server is the caller's job.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/sandbox/upstream"
)

const (
	maxMessage   = 32 << 20
	maxRedirects = 3
	// farewell is how long a server gets to end its session in good order.
	farewell = 2 * time.Second
)

// Client is a session with one server.
type Client struct {
	session *sdk.ClientSession
	// sever breaks the transport, which ends whatever waits on it.
	sever func()
}

// OverPipes starts a session with a process, given its output and its input. It closes both in the end.
func OverPipes(ctx context.Context, from io.ReadCloser, to io.WriteCloser) (*Client, error) {
	return connect(ctx, &sdk.IOTransport{Reader: from, Writer: to, MaxLineLength: maxMessage}, func() { to.Close(); from.Close() })
}

// OverHTTP starts a session with a streamable HTTP server.
func OverHTTP(ctx context.Context, url string, headers map[string]string) (*Client, error) {
	life, sever := context.WithCancel(context.WithoutCancel(ctx))
	client := &http.Client{Transport: carrier{life, headers}, CheckRedirect: sameOrigin}
	return connect(ctx, &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: maxMessage}, sever)
}

func connect(ctx context.Context, transport sdk.Transport, sever func()) (*Client, error) {
	defer context.AfterFunc(ctx, sever)()
	client := sdk.NewClient(&sdk.Implementation{Name: "cordon", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		sever()
		return nil, err
	}
	return &Client{session, sever}, nil
}

// bound severs the transport if work goes on after ctx, as a write does to a server that has stopped reading.
func (c *Client) bound(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(farewell):
			c.sever()
		}
	})
	return func() { stop(); close(finished) }
}

// Call calls a tool by the server's name for it. An error means that the session is no longer fit for use.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage) (text string, failed bool, err error) {
	defer c.bound(ctx)()
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if refusal, ok := refused(err); ok {
		return "The server refused the call: " + refusal, true, nil
	}
	if err != nil {
		return "", true, err
	}
	return render(result), result.IsError, nil
}

// Close ends the session.
func (c *Client) Close() {
	timer := time.AfterFunc(farewell, c.sever)
	_ = c.session.Close() // Nothing more is wanted of the server.
	timer.Stop()
	c.sever()
}

// carrier adds the configured headers, bounds each reply, and ends every request when life does.
type carrier struct {
	life    context.Context
	headers map[string]string
}

func (c carrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(c.life, cancel)
	request = request.Clone(ctx)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response, err := upstream.Default.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}

// sameOrigin keeps the headers, which hold credentials, and the arguments with the host that the user named.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return fmt.Errorf("it redirects to another host, %.200s, which is not followed", next.URL.Host)
	}
	if len(via) > maxRedirects {
		return errors.New("it redirects too often")
	}
	return nil
}
