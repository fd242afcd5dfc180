package chat

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/openai/openai-go/v3/option"
)

const (
	openAIURL     = "https://api.openai.com/v1"
	openRouterURL = "https://openrouter.ai/api/v1"
	ollamaPort    = "11434"
)

// An endpoint binds a key to the one place where it may be sent.
type endpoint struct {
	provider     string
	url          *url.URL
	urlVar       string // empty where the URL is fixed
	key          string
	keyVar       string // empty where the provider takes no key
	organization string
	project      string
}

func findEndpoint(provider string, getenv func(string) string) (endpoint, error) {
	e := endpoint{provider: provider}
	var base string
	switch provider {
	case "openai":
		e.urlVar, e.keyVar = "OPENAI_BASE_URL", "OPENAI_API_KEY"
		e.organization, e.project = getenv("OPENAI_ORG_ID"), getenv("OPENAI_PROJECT_ID")
		base = cmp.Or(getenv(e.urlVar), openAIURL)
	case "openrouter":
		e.keyVar, base = "OPENROUTER_API_KEY", openRouterURL
	case "ollama":
		e.urlVar = "OLLAMA_HOST"
		base = ollamaURL(getenv(e.urlVar))
	default:
		return e, fmt.Errorf("unknown provider %q\nhint: use openai, openrouter or ollama", provider)
	}
	if e.keyVar != "" {
		e.key = getenv(e.keyVar)
	}
	// A server of the user's own may need no key.
	if e.key == "" && (base == openAIURL || base == openRouterURL) {
		return e, fmt.Errorf("%s: %s is not set\nhint: export %s with your key", provider, e.keyVar, e.keyVar)
	}
	if strings.ContainsFunc(e.key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return e, fmt.Errorf("%s holds a line break or a character that no key has\nhint: copy the key again", e.keyVar)
	}
	var err error
	if e.url, err = parseURL(base); err != nil {
		return e, fmt.Errorf("%s: %w\nhint: give an address such as http://127.0.0.1:11434/v1", e.urlVar, err)
	}
	return e, nil
}

// parseURL never repeats its input, which may hold a password.
func parseURL(s string) (*url.URL, error) {
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("not an http or https address")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil {
		return nil, errors.New("the port is out of range")
	}
	return u, nil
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

func (e endpoint) options() []option.RequestOption {
	opts := []option.RequestOption{option.WithBaseURL(e.url.String())}
	if e.key != "" {
		opts = append(opts, option.WithAPIKey(e.key))
	}
	if e.organization != "" {
		opts = append(opts, option.WithOrganization(e.organization))
	}
	if e.project != "" {
		opts = append(opts, option.WithProject(e.project))
	}
	// The SDK drops a base URL's query, where gateways take an API version.
	for name, values := range e.url.Query() {
		opts = append(opts, option.WithQuery(name, values[0]))
	}
	return opts
}

// address is the URL without the parts that can hold a credential.
func (e endpoint) address() string {
	return e.url.Scheme + "://" + e.url.Host + e.url.EscapedPath()
}
