package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func searchAt(t *testing.T, name string, handler http.HandlerFunc) (got string, requests int) {
	s, err := NewSearcher(name, serve(t, handler), func(string) string { return "key\n" })
	if err != nil {
		t.Fatal(err)
	}
	results, err := s.Search(t.Context(), `a&b "c"`, func() error { requests++; return nil })
	if err != nil {
		return "error: " + err.Error(), requests
	}
	return fmt.Sprint(results), requests
}

func TestEachServiceGetsItsRequest(t *testing.T) {
	const listed = `{"results":[{"title":"T & U","url":"https://a.example/?x=1","content":"one\ntwo"},{"url":"javascript:x"}]}`
	for name, c := range map[string]struct{ request, answer string }{
		"brave": {"GET /res/v1/web/search?count=10&q=a%26b+%22c%22&text_decorations=false key||",
			`{"type":"search","web":{"results":[{"title":"T &amp; U","url":"https://a.example/?x=1","description":"one two"}]}}`},
		"tavily":  {`POST /search |Bearer key|{"query":"a\u0026b \"c\"","max_results":10,"search_depth":"basic"}`, listed},
		"searxng": {"GET /search?format=json&q=a%26b+%22c%22 ||", listed},
		"duckduckgo": {"POST /html/ ||q=a%26b+%22c%22", `<div class="result result--ad"><a class="result__a" href="https://ad.example">Ad</a></div>
			<div class="result web-result"><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1&amp;rut=9">T &amp; U</a>
			<a class="result__snippet"><b>one</b> two</a></div>`},
	} {
		got, _ := searchAt(t, name, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if request := fmt.Sprintf("%s %s %s|%s|%s", r.Method, r.URL, r.Header.Get("X-Subscription-Token"), r.Header.Get("Authorization"), body); request != c.request {
				t.Errorf("%s got %s", name, request)
			}
			_, _ = io.WriteString(w, c.answer)
		})
		if got != "[{T & U https://a.example/?x=1 one two}]" {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func TestEmptyIsNotBlocked(t *testing.T) {
	for _, c := range []struct {
		name     string
		handler  http.HandlerFunc
		want     string
		requests int
	}{
		{"brave", sends(200, `{"type":"search","query":{}}`), "[]", 1},
		{"tavily", sends(200, `{"results":[]}`), "[]", 1},
		{"searxng", sends(200, `{"results":[],"unresponsive_engines":[]}`), "[]", 1},
		{"duckduckgo", sends(200, `<div class="result result--no-result"><div class="no-results">No results.</div></div>`), "[]", 1},
		{"brave", sends(200, `{}`), "may have been blocked", 1},
		{"brave", sends(422, `{"error":{"detail":"Bad token."}}`), `it says "Bad token."`, 1},
		{"brave", sends(429, "", "X-RateLimit-Reset", "0, 86400"), "rate limit", maxAttempts},
		{"tavily", sends(429, "", "Retry-After", "99999999"), "rate limit", 1},
		{"tavily", sends(432, `{"detail":{"error":"Upgrade."}}`), `plan's limit is used up; it says "Upgrade."`, 1},
		{"tavily", sends(307, "", "Location", "/elsewhere"), "status 307", 1},
		{"searxng", sends(403, ""), "search.formats", 1},
		{"searxng", sends(200, "<html>Checking your browser"), "may have been blocked", 1},
		{"searxng", sends(200, `{"results":[],"unresponsive_engines":[["one","CAPTCHA"]]}`), "CAPTCHA", 1},
		{"duckduckgo", sends(202, ""), "blocked as a robot's", 1},
		{"duckduckgo", sends(200, `<div class="anomaly-modal__title">`), "blocked as a robot's", 1},
		{"duckduckgo", sends(200, `<p>A new layout`), "may have been blocked", 1},
	} {
		got, requests := searchAt(t, c.name, c.handler)
		if !strings.Contains(got, c.want) || (got == "[]") != (c.want == "[]") || requests != c.requests {
			t.Errorf("%s: got %s after %d requests, want %s after %d", c.name, got, requests, c.want, c.requests)
		}
	}
}

func TestChoiceOfService(t *testing.T) {
	for _, c := range []struct{ name, base, variable, want string }{
		{"", "", "", "https://html.duckduckgo.com/html/"},
		{"", "", "BRAVE_SEARCH_API_KEY", "https://api.search.brave.com/res/v1/web/search"},
		{"", "", "TAVILY_API_KEY", "https://api.tavily.com/search"},
		{"", "", "SEARXNG_URL", "http://b.example/search"},
		{"", "http://a.example/sx/search/", "BRAVE_API_KEY", "http://a.example/sx/search"},
		{"tavily", "", "BRAVE_API_KEY", "needs a key in TAVILY_API_KEY"},
		{"searxng", "", "", "needs its address"},
	} {
		s, err := NewSearcher(c.name, c.base, func(name string) string { return map[string]string{c.variable: "http://b.example"}[name] })
		if got := fmt.Sprint(s.Endpoint, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
