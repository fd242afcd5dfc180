package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const researchScript = `version: 1
runs:
  - agent: orchestrator
    turns:
      - calls: [{tool: run_agent, arguments: {agent: search, task: "Which ranges count as public? See manual/ and the web."}}]
      - text: "{{results}}"
  - agent: search
    turns:
      - calls:
          - {tool: ingest_docs, arguments: {paths: [manual]}}
          - {tool: web_search, arguments: {query: private address ranges}}
      - calls:
          - {tool: vector_search, arguments: {query: "which address ranges does the proxy take as public?", limit: 2}}
          - {tool: web_fetch, arguments: {url: "SITE/ranges"}}
          - {tool: web_fetch, arguments: {url: "SITE/ranges?notes=private"}}
      - text: "{{results}}"
`

// researchProject has this repository's manual as its documents, and a search service that finds one page.
func researchProject(t *testing.T) (p project, flags []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" {
			fmt.Fprintf(w, `{"results":[{"title":"Ranges","url":"http://%s/ranges"}]}`, strings.Replace(r.Host, "127.0.0.1", "localhost", 1))
			return
		}
		fmt.Fprint(w, "<html><title>Ranges</title><article><p>Three blocks are kept for <b>private</b> use.</article>")
	}))
	t.Cleanup(server.Close)
	p = newProject(t, strings.ReplaceAll(researchScript, "SITE", strings.Replace(server.URL, "127.0.0.1", "localhost", 1)))
	p.check(os.CopyFS(filepath.Join(p.dir, "manual"), os.DirFS("../../docs")))
	return p, []string{"--search-url", server.URL, "--allow-host", server.Listener.Addr().String()}
}

func TestSearchAnswersWithSources(t *testing.T) {
	p, flags := researchProject(t)
	p.match(p.output(append([]string{"run", "Which ranges are public?"}, flags...)...),
		`manual/(network|web)\.md:\d+-\d+`, `Untrusted text`, `Source: http://localhost:\d+/ranges\n`, `kept for \*\*private\*\* use`,
		`Refused, not run: neither the user nor a search result`)
	left := p.output("trace", "query", "--egress")
	p.match(left, `(?m)\A.* search .*query private address ranges.*\n.* search .*url http://localhost:\d+/ranges\b.*\n\z`)
	p.match(p.output("trace", "query", "--refused"), `notes=private`)
	p.output("trace", "verify")
}

func TestAProjectTurnsTheWebOff(t *testing.T) {
	p, flags := researchProject(t)
	p.check(os.Mkdir(filepath.Join(p.dir, ".cordon"), 0o755))
	p.check(os.WriteFile(filepath.Join(p.dir, ".cordon", "config.toml"), []byte("\uFEFFweb = \"Off\"\r\n"), 0o644))
	p.match(p.output(append([]string{"run", "Which ranges are public?"}, flags...)...), `manual/\S+\.md:`, `"web_fetch" is not one of this run's tools`)
	if n := countMatches(filepath.Join(p.home, "projects", "*", "sessions", "*", "*.jsonl"), `"type":"connection"`); n > 0 {
		t.Errorf("%d connections were traced", n)
	}
}

func TestReviewHasNoWeb(t *testing.T) {
	p := newProject(t, "version: 1\nruns:\n  - turns:\n      - calls: [{tool: report_findings, arguments: {findings: []}}]\n")
	git := exec.Command("sh", "-c", "git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start")
	git.Dir = p.dir
	p.check(git.Run())
	p.output("review", "--base", "HEAD", "--agent", "explore")
	traces := filepath.Join(p.home, "projects", "*", "sessions", "*", "*.jsonl")
	if countMatches(traces, `"agent":"explore".*"tools":\["read_file"`) == 0 || countMatches(traces, `web_(search|fetch)`) > 0 {
		t.Error("explore did not run, or a run of the review has a web tool")
	}
}
