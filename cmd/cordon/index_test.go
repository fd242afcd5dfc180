package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// embeddingServer speaks OpenAI's protocol, and knows that a puppy is a dog.
type embeddingServer struct {
	*httptest.Server
	mu    sync.Mutex
	texts []string
	// The request that passes stallAfter texts is never answered, and closes stalled.
	stallAfter int
	stalled    chan struct{}
}

func newEmbeddingServer(t *testing.T, stallAfter int) *embeddingServer {
	s := &embeddingServer{stallAfter: stallAfter, stalled: make(chan struct{})}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *embeddingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Input []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	stall := len(s.texts) <= s.stallAfter && len(s.texts)+len(request.Input) > s.stallAfter
	s.texts = append(s.texts, request.Input...)
	s.mu.Unlock()
	if stall {
		close(s.stalled)
		<-r.Context().Done()
		return
	}
	var rows []string
	for i, text := range request.Input {
		vector := "[0,1]"
		if strings.Contains(text, "dog") || strings.Contains(text, "puppy") {
			vector = "[1,0]"
		}
		rows = append(rows, fmt.Sprintf(`{"index":%d,"embedding":%s}`, i, vector))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(rows, ","))
}

func (s *embeddingServer) received() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.texts, "\n")
}

func (s *embeddingServer) serve(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, "CORDON_EMBEDDING_MODEL=openai:small", "OPENAI_BASE_URL="+s.URL+"/v1")
	return cmd
}

func (p project) writeDocuments(files map[string]string) {
	for name, text := range files {
		p.check(os.MkdirAll(filepath.Dir(filepath.Join(p.dir, name)), 0o755))
		p.check(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
	}
}

func TestIndexSendsNoSecretToTheEmbeddingModel(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [
  {tool: embedding, arguments: {text: puppy, compare: [dog, hunter2hunter2hunter2]}}]}, {text: "{{results}}"}]}]}`)
	s := newEmbeddingServer(t, -1)
	p.writeDocuments(map[string]string{
		".gitignore": "*.log\n*.yaml\n", "a.log": "IGNORED", ".env": "API_SECRET=hunter2hunter2hunter2\n",
		"docs/pets.md": "A dog knows hunter2hunter2hunter2.", "docs/later.txt": "DENIED",
	})
	p.output("index", "add", ".")
	p.match(p.says(s.serve(p.command("index", "add", "--secret", "later.txt", ".")), 0), `1 removed`, `embedded with openai:small: 2`)
	p.match(p.says(s.serve(p.command("index", "search", "--limit", "1", "puppy", "hunter2hunter2hunter2")), 0), `^docs/pets.md:1-1`)
	p.match(p.says(s.serve(p.command("run", "--agent", "search", "compare")), 0), `1.000 "dog"`)
	p.match(p.output("trace", "query", "--egress"), `embedding.*openai:small`)
	p.match(s.received(), `A dog knows`)
	for _, leak := range []string{"hunter2", "API_SECRET", "IGNORED", "DENIED"} {
		if strings.Contains(s.received(), leak) {
			t.Errorf("the model was sent %s", leak)
		}
	}
	s.Close()
	p.match(p.says(s.serve(p.command("index", "search", "dog")), 0), `words alone: the embedding model failed`, `docs/pets.md`)
}

func TestIndexSurvivesAKillAndIsSearchedMeanwhile(t *testing.T) {
	p := newProject(t, "")
	s, files := newEmbeddingServer(t, 40), map[string]string{}
	for i := range 100 {
		files[fmt.Sprintf("docs/%d.txt", i)] = fmt.Sprint("note ", i)
	}
	p.writeDocuments(files)
	cmd := s.serve(p.command("index", "add", "docs"))
	p.check(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-s.stalled:
	case err := <-ended:
		t.Fatalf("it ended before it stalled: %v", err)
	}
	p.match(p.says(s.serve(p.command("index", "search", "note 77")), 0), `68 of 100 passages have no vector`, `docs/77.txt`)
	p.check(cmd.Process.Kill())
	if <-ended == nil {
		t.Fatal("it finished before the kill")
	}
	p.match(p.says(s.serve(p.command("index", "add", "docs")), 0), `100 unchanged`, `openai:small: 68\.`)
}

func TestIndexTakesPagesUnderTheRulesOfTheWeb(t *testing.T) {
	p := newProject(t, "")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><body><h1>Walruses</h1><p>A walrus has two tusks.</p></body></html>")
	}))
	defer site.Close()
	page, allow := site.URL+"/walrus", "--allow-host="+site.Listener.Addr().String()
	p.match(p.says(p.command("index", "add", page), statusFailed), `refused`)
	p.match(p.says(p.command("index", "add", allow, "--web=off", page), statusUsage), `turned off`)
	p.match(p.output("index", "add", allow, page), `1 added`)
	p.match(p.output("index", "search", "tusks"), `/walrus:1-\d`, `two tusks`)
	p.match(p.output("index", "remove", page), `1 removed`)
}

func TestIngestDocsFetchesNoURLThatAModelMadeUp(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the page was fetched") }))
	t.Cleanup(site.Close)
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [{tool: ingest_docs, arguments: {paths: "`+site.URL+`/x"}}]}, {text: "{{results}}"}]}]}`)
	out, _ := p.command("run", "--agent", "search", "index it").Output() // The status is the approval's business.
	p.match(string(out), `0 added`, `Failed: http://`)
}

func TestIndexTakesAFolderAboveTheWorkspace(t *testing.T) {
	p := newProject(t, "")
	p.writeDocuments(map[string]string{"inner/a.txt": "inside"})
	p.dir = filepath.Join(p.dir, "inner")
	p.match(p.output("index", "add", ".."), `2 added`)
	p.match(p.output("index", "add", ".."), `0 added, 0 changed, 2 unchanged`)
}

func TestIndexReadsThroughAContainer(t *testing.T) {
	p := newProject(t, "")
	p.writeDocuments(map[string]string{"docs/a.md": "A walrus.", "docs/.env": "KEY=walruswalruswalrus\n"})
	p.match(p.says(p.on(sharedEngine(t), "index", "add", "docs"), 0), `1 added`, `1 secret`)
	p.match(p.output("index", "search", "walrus"), `docs/a.md:1-1`)
}

func TestUIKeepsTheEmbeddingModelWhenTheModelIsChosenLater(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [
  {tool: embedding, arguments: {text: puppy, compare: [dog]}}]}, {text: compared}]}]}`)
	s := newEmbeddingServer(t, -1)
	w := p.inTmux("120", "36", "-u", "CORDON_MODEL", "OPENAI_BASE_URL="+s.URL+"/v1", binary, "--agent", "search", "--embedding-model", "openai:small")
	w.see(`no model`)
	w.enter("/model script:model.yaml")
	w.see(`The model is script:model.yaml`)
	w.enter("how alike")
	w.seeAnswer(`compared`)
	w.match(s.received(), `puppy`)
}
