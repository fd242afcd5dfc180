// Package gemini speaks the Gemini API's streamGenerateContent, through Google's SDK.
// It authenticates by API key only.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/genai"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

const provider = "gemini"

type client struct {
	endpoint transport.Endpoint
	models   *genai.Models
	thinks   bool
}

// New returns the named model. It makes no request, so an error means that the configuration is wrong.
func New(name string, getenv func(string) string) (model.Model, error) {
	e, err := transport.Find(provider, name, getenv)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(name, "?&") || strings.Contains(name, "..") {
		return nil, errors.New("gemini: a model's name cannot hold ?, & or ..\nhint: write gemini:NAME")
	}
	// The SDK adds the version to the address. Preview models are only under v1beta.
	base, version := *e.Base, cmp.Or(getenv("GOOGLE_GENAI_API_VERSION"), "v1beta")
	if m := regexp.MustCompile(`^(.*)/(v1|v1alpha|v1beta)/*$`).FindStringSubmatch(base.Path); m != nil {
		base.Path, version = m[1], m[2]
	}
	sdk, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		// Left empty, these would be filled from the environment, with Vertex AI or another service's key.
		Backend: genai.BackendGeminiAPI, APIKey: cmp.Or(e.Key, "none"),
		HTTPClient:  &http.Client{Transport: tidier{e.Client().Transport}},
		HTTPOptions: genai.HTTPOptions{BaseURL: base.String(), APIVersion: version},
	})
	if err != nil {
		return nil, errors.New("gemini: the SDK refused its configuration") // Its own error prints the key.
	}
	// Models from before 2.5 reject a request for their thoughts.
	old := regexp.MustCompile(`gemini-(1\.|2\.0)|gemma-[1-3]`).MatchString(name)
	return &client{endpoint: e, models: sdk.Models, thinks: !old}, nil
}

// Generate implements [model.Model].
func (c *client) Generate(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := c.stream(ctx, req)
	if api, ok := errors.AsType[genai.APIError](err); ok {
		body, _ := json.Marshal(api) // It was decoded from JSON.
		err = &transport.StatusError{Code: api.Code, Body: body}
	}
	if err != nil {
		return model.Reply{}, c.endpoint.Explain(ctx, err)
	}
	return reply, nil
}

func (c *client) stream(ctx context.Context, req model.Request) (model.Reply, error) {
	t := turn{req: req, native: native{Version: version, Model: c.endpoint.Model}}
	for chunk, err := range c.models.GenerateContentStream(ctx, c.endpoint.Model, nil, c.config(req)) {
		if err == nil {
			err = t.add(chunk)
		}
		if err != nil {
			return model.Reply{}, err
		}
	}
	return t.reply()
}

func (c *client) config(req model.Request) *genai.GenerateContentConfig {
	// The SDK's own types would drop the empty text that carries a signature, and sort a schema's properties.
	exact := map[string]any{"contents": contents(c.endpoint.Model, req.Messages)}
	if len(req.Tools) > 0 {
		exact["tools"] = tools(req.Tools)
	}
	config := &genai.GenerateContentConfig{HTTPOptions: &genai.HTTPOptions{
		ExtrasRequestProvider: func(body map[string]any) map[string]any {
			maps.Copy(body, exact)
			return body
		},
	}}
	if req.System != "" {
		config.SystemInstruction = genai.NewContentFromText(req.System, genai.RoleUser)
	}
	if c.thinks {
		config.ThinkingConfig = &genai.ThinkingConfig{IncludeThoughts: true}
	}
	return config
}
