package transport

import (
	"fmt"
	"net"
	"strings"
)

const (
	openAIURL     = "https://api.openai.com/v1"
	openRouterURL = "https://openrouter.ai/api/v1"
	geminiURL     = "https://generativelanguage.googleapis.com"
	ollamaPort    = "11434"
)

// Find opens the endpoint of a provider.
func Find(provider, name string, getenv func(string) string) (Endpoint, error) {
	switch provider {
	case "openai":
		return Service{Provider: provider, URL: openAIURL, URLVar: "OPENAI_BASE_URL", KeyVar: "OPENAI_API_KEY"}.Open(name, getenv)
	case "anthropic":
		return Service{Provider: provider, URL: "https://api.anthropic.com", URLVar: "ANTHROPIC_BASE_URL", KeyVar: "ANTHROPIC_API_KEY"}.Open(name, getenv)
	case "openrouter":
		return Service{Provider: provider, URL: openRouterURL, KeyVar: "OPENROUTER_API_KEY"}.Open(name, getenv)
	case "gemini":
		return Service{Provider: provider, URL: geminiURL, URLVar: "GOOGLE_GEMINI_BASE_URL", KeyVar: "GEMINI_API_KEY"}.Open(name, getenv)
	case "ollama":
		return Service{Provider: provider, URL: ollamaURL(""), URLVar: "OLLAMA_HOST"}.Open(name, func(variable string) string {
			if variable == "OLLAMA_HOST" {
				return ollamaURL(strings.TrimSpace(getenv(variable)))
			}
			return getenv(variable)
		})
	}
	return Endpoint{}, fmt.Errorf("unknown provider %q", provider)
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
