package chat

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor/model"
)

const testKey = "sk-test-0123456789"

var hello = model.Request{Messages: []model.Message{{Text: "hello"}}}

type env map[string]string

func (e env) get(name string) string { return e[name] }

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// connect returns the provider's model, with every provider's key set, talking to url.
func connect(t *testing.T, provider, url string) model.Model {
	t.Helper()
	m, err := New(provider, "m", env{"OPENAI_BASE_URL": url + "/v1", "OLLAMA_HOST": url, "OPENAI_API_KEY": testKey}.get)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func streams(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, c := range chunks {
			fmt.Fprintf(w, ": keep-alive\n\ndata: %s\n\n", c)
		}
	}
}

func fails(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func delta(fields string) string {
	return `{"choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}],"usage":null}`
}

func finish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

// piece is a chunk with one fragment of a call, written "index|id|name|arguments".
func piece(spec string) string {
	p := strings.SplitN(spec, "|", 4)
	index := ""
	if p[0] != "" {
		index = `"index":` + p[0] + ","
	}
	return delta(fmt.Sprintf(`"tool_calls":[{%s"id":%q,"function":{"name":%q,"arguments":%q}}]`, index, p[1], p[2], p[3]))
}
