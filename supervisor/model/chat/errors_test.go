package chat

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const maxCauseRunes = 400

func TestErrorsNameCauseAndFix(t *testing.T) {
	megabyte := delta(`"content":"` + strings.Repeat("x", 1<<20) + `"`)
	for name, c := range map[string]struct {
		provider   string
		handler    http.HandlerFunc
		cause, fix string
	}{
		"bad key":          {"openai", fails(401, `{"error":{"message":"Wrong key `+testKey+`"}}`), "401 Unauthorized: Wrong key [OPENAI_API_KEY]", "check that OPENAI_API_KEY"},
		"key at the cut":   {"openai", fails(400, strings.Repeat("x", maxCauseRunes-27)+testKey), "400", "model's name"},
		"no quota":         {"openai", fails(429, `{"error":{"message":"Spent","code":"insufficient_quota"}}`), "Spent", "credit"},
		"rate limit":       {"openai", fails(429, ``), "429", "--max-parallel"},
		"unknown model":    {"openai", fails(404, `{"error":{"message":"No such model"}}`), "No such model", "model's name"},
		"model not pulled": {"ollama", fails(404, `{"error":"model 'm' not found"}`), "model 'm' not found", "ollama pull m"},
		"wrong path":       {"openai", fails(404, `404 page not found`), "page not found", "OPENAI_BASE_URL"},
		"long prompt":      {"openai", fails(400, `{"error":{"message":"maximum context length is 8"}}`), "context length", "larger context"},
		"a proxy's page":   {"openai", fails(502, "<h1>Bad\x1b[2J\nthings"+strings.Repeat(".", 9999)), "<h1>Bad [2J things", "try again"},
		"not a stream":     {"openai", fails(200, "<html>"), "200 OK: <html>", "/v1"},
		"no finish reason": {"openai", streams(piece(`0|a|shell|{}`), "[DONE]"), "ended before the reply was finished", ""},
		"error in stream":  {"openai", streams(delta(`"content":"a"`), `{"error":{"message":"Overloaded `+testKey+`"}}`), "Overloaded", "try again"},
		"error as reason":  {"openai", streams(piece(`0|a|shell|{}`), finish("error")), `reason "error"`, ""},
		"broken chunk":     {"openai", streams(`{"choices":[`, finish("stop")), "JSON", ""},
		"endless reply":    {"openai", streams(slices.Repeat([]string{megabyte}, 33)...), "larger than 32 MiB", ""},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := connect(t, c.provider, serve(t, c.handler)).Generate(t.Context(), hello)
			if err == nil || len(reply.Calls) > 0 {
				t.Fatalf("got %d calls, %v", len(reply.Calls), err)
			}
			cause, fix, _ := strings.Cut(err.Error(), "\nhint: ")
			if !strings.Contains(cause, c.cause) || !strings.Contains(fix, c.fix) {
				t.Errorf("got %q, want %q and %q", err, c.cause, c.fix)
			}
			if strings.Contains(err.Error(), testKey[:7]) || strings.ContainsAny(cause, "\x1b\n") || len(cause) > 2*maxCauseRunes {
				t.Errorf("unsafe to print: %q", err)
			}
		})
	}
}

func TestServerIsDown(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := connect(t, "ollama", strings.Replace(server.URL, "//", "//me:hunter2@", 1)).Generate(t.Context(), hello)
	for _, want := range []string{server.URL, "connection refused", "ollama serve"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no password", err, want)
		}
	}
}
