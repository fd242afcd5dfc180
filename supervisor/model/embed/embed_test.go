package embed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func open(t *testing.T, spec string, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	env := map[string]string{
		"OPENAI_BASE_URL": server.URL + "/v1/", "GOOGLE_GEMINI_BASE_URL": server.URL, "OLLAMA_HOST": server.Listener.Addr().String(),
		"OPENAI_API_KEY": "first-key", "GEMINI_API_KEY": "second-key",
	}
	c, err := New(spec, func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	c.backoff = 0
	return c
}

func TestSpeaksEachProtocolWithItsOwnKey(t *testing.T) {
	const openAI = `{"model":"m:1","input":["hi"],"encoding_format":"float"}`
	for spec, want := range map[string]string{
		"OpenAI:m:1":      "/v1/embeddings|Bearer first-key||" + openAI,
		"ollama:m:1":      "/v1/embeddings|||" + openAI,
		"gemini:models/m": `/v1beta/models/m:batchEmbedContents||second-key|{"requests":[{"model":"models/m","content":{"parts":[{"text":"hi"}]},"taskType":"RETRIEVAL_QUERY"}]}`,
	} {
		c := open(t, spec, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if got := strings.Join([]string{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Goog-Api-Key"), string(body)}, "|"); got != want {
				t.Errorf("%s sent %s", spec, got)
			}
			fmt.Fprint(w, `{"data":[{"embedding":[3,4]}],"embeddings":[{"values":[3,4]}]}`)
		})
		if got, err := c.Query(t.Context(), "hi"); err != nil || !slices.Equal(got, []float32{0.6, 0.8}) {
			t.Errorf("%s: got %v, %v", spec, got, err)
		}
	}
}

func TestKeepsOrderThroughBatchesRetriesAndLongTexts(t *testing.T) {
	var requests atomic.Int32
	c := open(t, "openai:m", func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil || len(req.Input) > batchSize {
			t.Errorf("%d texts, %v", len(req.Input), err)
		}
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		var data []string
		for i, text := range slices.Backward(req.Input) {
			if len(text) > 500 {
				http.Error(w, "input is too large to process", http.StatusInternalServerError)
				return
			}
			data = append(data, fmt.Sprintf(`{"index":%d,"embedding":[1,%s]}`, i, text))
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(data, ","))
	})
	var texts []string
	for i := range 70 {
		texts = append(texts, fmt.Sprint(i))
	}
	texts[40] += strings.Repeat(" ", 9000)
	vectors, err := c.Documents(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) {
		t.Fatalf("%d vectors, %v", len(vectors), err)
	}
	for i, v := range vectors {
		if got := int(v[1]/v[0] + 0.5); got != i {
			t.Errorf("text %d has the vector of %d", i, got)
		}
	}
}

func TestNamesTheCauseOfAFailure(t *testing.T) {
	for _, c := range []struct {
		spec       string
		status     int
		body, want string
		requests   int32
	}{
		{"openai:m", 401, `{"error":{"message":"bad first-key"}}`, "bad [OPENAI_API_KEY]", 1},
		{"openai:m", 429, "insufficient_quota", "out of credit", 1},
		{"openai:m", 500, "", "try again later", maxAttempts},
		{"openai:m", 400, "no embeddings here", "--embedding-model", 1},
		{"ollama:m", 404, "model not found", "ollama pull m", 1},
		{"openai:m", 200, "ok", "not a list of vectors", 1},
		{"gemini:m", 200, "{}", "0 vectors for 2 texts", 1},
		{"openai:m", 200, `{"data":[{"index":1},{"index":2}]}`, "indexes", 1},
		{"openai:m", 200, `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`, "different sizes", 1},
		{"openai:m", 200, `{"data":[{"embedding":[1]},{"embedding":[0]}]}`, "all zero", 1},
	} {
		var requests atomic.Int32
		_, err := open(t, c.spec, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}).Documents(t.Context(), []string{"a", "b"})
		if !strings.Contains(fmt.Sprint(err), c.want) || requests.Load() != c.requests {
			t.Errorf("%d %s: after %d requests: %v", c.status, c.body, requests.Load(), err)
		}
	}
}

func TestRefusesAWrongSetting(t *testing.T) {
	for spec, want := range map[string]string{"all-minilm": "not PROVIDER:MODEL", "anthropic:m": "openai, gemini", "ollama:": "name is missing", "gemini:m": "GEMINI_API_KEY"} {
		if _, err := New(spec, func(string) string { return "" }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", spec, err)
		}
	}
}
