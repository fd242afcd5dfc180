// Package anthropic speaks the streaming Messages API through Anthropic's SDK.
package anthropic

import (
	"context"
	"errors"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

const provider = "anthropic"

type client struct {
	transport.Endpoint
	service sdk.MessageService
}

// New returns the named model. It makes no request, so an error means that the configuration is wrong.
func New(name string, getenv func(string) string) (model.Model, error) {
	e, err := transport.Find(provider, name, getenv)
	if err != nil {
		return nil, err
	}
	// The SDK adds /v1 itself, and people write it too, as they must for OpenAI.
	base := *e.Base
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/v1")
	opts := []option.RequestOption{option.WithBaseURL(base.String()), option.WithHTTPClient(e.Client()), option.WithMaxRetries(0)}
	if e.Key != "" {
		opts = append(opts, option.WithAPIKey(e.Key))
	}
	// The SDK sends the key as a bearer token, and gateways may read only the older header.
	if e.Key != "" && base.String() != e.URL {
		opts = append(opts, option.WithHeader("X-Api-Key", e.Key))
	}
	for name, values := range base.Query() {
		opts = append(opts, option.WithQuery(name, values[0]))
	}
	// sdk.NewClient would look for other credentials in the environment and in files.
	return &client{Endpoint: e, service: sdk.NewMessageService(opts...)}, nil
}

// Generate implements [model.Model].
func (c *client) Generate(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := c.stream(ctx, req, false)
	if staleThinking(err) {
		reply, err = c.stream(ctx, req, true)
	}
	if e, ok := errors.AsType[*sdk.Error](err); ok {
		err = &transport.StatusError{Body: []byte(e.RawJSON())}
	}
	if err != nil {
		return model.Reply{Usage: reply.Usage}, c.Explain(ctx, err)
	}
	return reply, nil
}

// staleThinking recognises the refusal of thinking that was signed for another system prompt, history,
// model or account, as after a compaction or a resume. The service's remedy is to leave that thinking out.
func staleThinking(err error) bool {
	e, ok := errors.AsType[*transport.StatusError](err)
	if !ok {
		return false
	}
	body := strings.ReplaceAll(string(e.Body), "`", "")
	return strings.Contains(body, "Invalid signature in thinking block") || strings.Contains(body, "Invalid data in redacted_thinking block")
}

// stream makes one request. If fresh, it sends none of the history's thinking.
func (c *client) stream(ctx context.Context, req model.Request, fresh bool) (model.Reply, error) {
	stream := c.service.NewStreaming(ctx, newParams(c.Model, req, fresh))
	defer stream.Close()
	t := turn{req: req, byIndex: map[int64]*block{}}
	for stream.Next() && stream.Current().Type != "message_stop" {
		if err := t.add(stream.Current()); err != nil {
			return model.Reply{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return model.Reply{}, err
	}
	return t.reply(fresh)
}
