package chat

import (
	"errors"
	"strings"
	"syscall"

	"github.com/openai/openai-go/v3/option"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

func options(e transport.Endpoint, getenv func(string) string) []option.RequestOption {
	opts := []option.RequestOption{option.WithBaseURL(e.Base.String()), option.WithHTTPClient(e.Client()), option.WithMaxRetries(0)}
	if e.Key != "" {
		opts = append(opts, option.WithAPIKey(e.Key))
	}
	if id := strings.TrimSpace(getenv("OPENAI_ORG_ID")); id != "" && e.Provider == "openai" {
		opts = append(opts, option.WithOrganization(id))
	}
	if id := strings.TrimSpace(getenv("OPENAI_PROJECT_ID")); id != "" && e.Provider == "openai" {
		opts = append(opts, option.WithProject(id))
	}
	// The SDK drops a base URL's query, where gateways take an API version.
	for name, values := range e.Base.Query() {
		opts = append(opts, option.WithQuery(name, values[0]))
	}
	return opts
}

// adviseOllama replaces the general hint with Ollama's own remedy for cause.
func (c *client) adviseOllama(e *model.Error, cause error) {
	switch {
	case e.Fault == model.UnknownModel:
		e.Hint = "run: ollama pull " + c.Model
	case e.Fault == model.BadKey:
		e.Hint = "ollama: sends no key; for a server that needs one, use openai: with OPENAI_BASE_URL and OPENAI_API_KEY"
	case errors.Is(cause, syscall.ECONNREFUSED):
		e.Hint = "start the server with `ollama serve`, or point OLLAMA_HOST at it"
	}
}
