package chat

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/openai/openai-go/v3/option"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/internal/transport"
)

const (
	openAIURL     = "https://api.openai.com/v1"
	openRouterURL = "https://openrouter.ai/api/v1"
	ollamaPort    = "11434"
)

func findEndpoint(provider, name string, getenv func(string) string) (transport.Endpoint, error) {
	switch provider {
	case "openai":
		return transport.Service{Provider: provider, URL: openAIURL, URLVar: "OPENAI_BASE_URL", KeyVar: "OPENAI_API_KEY"}.Open(name, getenv)
	case "openrouter":
		return transport.Service{Provider: provider, URL: openRouterURL, KeyVar: "OPENROUTER_API_KEY"}.Open(name, getenv)
	case "ollama":
		return transport.Service{Provider: provider, URL: ollamaURL(""), URLVar: "OLLAMA_HOST"}.Open(name, func(variable string) string {
			if variable == "OLLAMA_HOST" {
				return ollamaURL(strings.TrimSpace(getenv(variable)))
			}
			return getenv(variable)
		})
	}
	return transport.Endpoint{}, fmt.Errorf("unknown provider %q\nhint: use openai, openrouter or ollama", provider)
}

// ollamaURL reads OLLAMA_HOST as Ollama does: every part is optional, and the
// port defaults to Ollama's own only when there is no scheme.
func ollamaURL(value string) string {
	value = strings.Trim(value, `"' `)
	scheme, rest, hasScheme := strings.Cut(value, "://")
	if !hasScheme {
		scheme, rest = "http", value
	}
	address, path, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(address, "@") + 1
	user, address := address[:at], address[at:]
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	if port == "" && !hasScheme {
		port = ollamaPort
	}
	// The server's "listen everywhere" is, for a client, this machine.
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	address = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	path = strings.TrimSuffix(strings.TrimRight("/"+path, "/"), "/v1")
	return scheme + "://" + user + address + path + "/v1"
}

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
