// Package chat speaks streaming Chat Completions, through OpenAI's SDK, to
// OpenAI, OpenRouter, Ollama and servers that imitate them.
//
// A provider's key goes only to that provider's endpoint and appears in no
// error. A server that encodes the key before echoing it defeats the masking.
package chat

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/cordon/cordon/supervisor/model"
)

type client struct {
	endpoint
	model   string
	service openai.ChatCompletionService
}

// New returns the named model of "openai", "openrouter" or "ollama". It makes
// no request, so an error means that the configuration is wrong.
func New(provider, name string, getenv func(string) string) (model.Model, error) {
	if strings.TrimSpace(name) == "" {
		return nil, fmt.Errorf("%s: the model's name is missing\nhint: write %s:NAME", provider, provider)
	}
	e, err := findEndpoint(provider, func(name string) string { return strings.TrimSpace(getenv(name)) })
	if err != nil {
		return nil, err
	}
	// openai.NewClient would add OPENAI_API_KEY and its kin from the
	// environment, and so send them to every other provider.
	return &client{endpoint: e, model: name, service: openai.NewChatCompletionService(e.options()...)}, nil
}

// Generate implements [model.Model].
func (c *client) Generate(ctx context.Context, req model.Request) (model.Reply, error) {
	params, err := newParams(c.model, req)
	if err != nil {
		return model.Reply{}, err
	}
	var res *http.Response
	reply, err := c.stream(ctx, req, params, &res)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return model.Reply{}, ctx.Err()
	}
	return model.Reply{}, c.explain(err, res)
}

func (c *client) stream(ctx context.Context, req model.Request, params openai.ChatCompletionNewParams, res **http.Response) (model.Reply, error) {
	stream := c.service.NewStreaming(ctx, params, option.WithResponseInto(res))
	defer stream.Close()
	t := newTurn(req)
	for stream.Next() {
		if err := t.add(stream.Current()); err != nil {
			return model.Reply{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return model.Reply{}, err
	}
	return t.reply()
}
