package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// answerChat streams one reply of 1,000 tokens in, 400 of them cached, and 100 out.
func answerChat(w http.ResponseWriter, delta string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s,"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"completion_tokens":100,`+
		`"prompt_tokens_details":{"cached_tokens":400},"completion_tokens_details":{"reasoning_tokens":60}}}`+"\n\ndata: [DONE]\n\n", delta)
}

// runAgainst returns the progress of a task on a server.
func (p project) runAgainst(handler http.HandlerFunc, status int, env ...string) string {
	server := httptest.NewServer(handler)
	defer server.Close()
	var stderr strings.Builder
	cmd := p.against(&provider{url: server.URL}, "run", "--price", "openai:test=10/20/1", "hello")
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), &stderr
	p.check(cmd.Start())
	p.wait(cmd, status)
	return stderr.String()
}

func TestTotalsMatchTheServer(t *testing.T) {
	p := newProject(t, "")
	p.check(os.MkdirAll(filepath.Join(p.home, "agents"), 0o700))
	p.check(os.WriteFile(filepath.Join(p.home, "agents", "odd.md"), []byte("---\ndescription: d\ntools: read-only\nmodel: openai:unlisted\n---\nAnswer.\n"), 0o600))
	var calls []string
	for i, agent := range []string{"explore", "explore", "odd"} {
		calls = append(calls, fmt.Sprintf(`{"index":%d,"id":"c%[1]d","function":{"name":"run_agent","arguments":%q}}`, i, `{"task":"look","agent":"`+agent+`"}`))
	}
	var requests atomic.Int64
	progress := p.runAgainst(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			answerChat(w, `{"tool_calls":[`+strings.Join(calls, ",")+`]}`)
		case 2:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		default:
			answerChat(w, `{"content":"answered"}`)
		}
	}, 0)
	p.match(progress, `waiting 1(\.\d)?s to retry.*429`, `5000 tokens in, 500 out, \$0\.0336 and 1 run of unknown cost`)
	p.match(p.output("trace", "cost"), `explore +2 +2 +2000 +800 +200 +\$0\.0168\n`, `odd +1 +1 +1000 +400 +100 +unknown\n`,
		`TOTAL +4 +5 +5000 +2000 +500 +\$0\.0336 \+ 1 unpriced\n`)
	p.match(p.output("trace", "cost", "--by", "model", "--json"),
		`"key":"openai:test".*"input_tokens":4000,.*"reasoning_tokens":240,"cost_usd":0\.033[56]`, `"key":"openai:unlisted".*"cost_usd":null`)
	for line := range strings.Lines(p.output("runs", "--json")) {
		var run struct {
			Agent string
			Cost  json.RawMessage `json:"cost_usd"`
		}
		p.check(json.Unmarshal([]byte(line), &run))
		if want := map[string]string{"orchestrator": "0.0168", "explore": "0.0084", "odd": "null"}[run.Agent]; string(run.Cost) != want {
			t.Errorf("want the cost %s in %s", want, line)
		}
	}
}

func TestSpentQuotaFailsAtOnce(t *testing.T) {
	p := newProject(t, "")
	var requests atomic.Int64
	p.match(p.runAgainst(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, `{"error":{"message":"none left","code":"insufficient_quota"}}`, http.StatusTooManyRequests)
	}, 4), `hint: .*credit`)
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestSilentStreamIsRetried(t *testing.T) {
	p := newProject(t, "")
	var requests atomic.Int64
	p.match(p.runAgainst(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			answerChat(w, `{"content":"answered"}`)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}, 0, "CORDON_STREAM_TIMEOUT=1s"), `to retry.*sent nothing`, `done after 1 turn`)
}
