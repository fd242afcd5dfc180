// Package recall measures how often the built binary's index finds an answer. Run it with `make recall`.
package recall

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/supervisor/internal/index"
	"github.com/cordon/cordon/supervisor/model/embed"
)

var (
	cordon = flag.String("cordon", "", "the built binary")
	cache  = flag.String("cache", "", "the folder that fetch.sh filled")
	goroot = flag.String("goroot", "", "the Go installation whose library is indexed")
)

const (
	depth = 5
	model = "openai:all-MiniLM-L6-v2"
)

func TestRecall(t *testing.T) {
	home, server := t.TempDir(), serve(t)+"/v1"
	p := project{dir: t.TempDir(), env: []string{"HOME=" + t.TempDir(), "CORDON_HOME=" + home, "PATH=" + os.Getenv("PATH"), "OPENAI_BASE_URL=" + server}}
	places := copyCorpus(t, p.dir)
	tuning, heldOut := readQuestions(t, "questions.tsv", places), readQuestions(t, "held-out.tsv", places)
	start := time.Now()
	t.Logf("%s in %v", bytes.TrimSpace(p.index(t, "add", "--embedding-model", model, ".")), time.Since(start).Round(time.Second))

	measure := func(name string, search func(question string) []place) int {
		tuned, unseen := answered(t, name, tuning, search), answered(t, name, heldOut, search)
		t.Logf("%s: recall@%d %.2f: %d of %d tuning questions, %d of %d held out", name, depth,
			float64(tuned+unseen)/float64(len(tuning)+len(heldOut)), tuned, len(tuning), unseen, len(heldOut))
		return tuned + unseen
	}
	words, vectors := measure("words", p.search(t, "none")), measure("vectors", byVectors(t, home, server))
	if measure("both", p.search(t, model)) < max(words, vectors) {
		t.Error("the fused ranking is worse than one of its parts")
	}
}

// answered counts the questions for which a hit overlaps an answer.
func answered(t *testing.T, name string, questions []question, search func(string) []place) (count int) {
	for _, q := range questions {
		if slices.ContainsFunc(search(q.text), func(hit place) bool { return slices.ContainsFunc(q.answers, hit.overlaps) }) {
			count++
		} else {
			t.Logf("%s missed: %s", name, q.text)
		}
	}
	return count
}

type project struct {
	dir string
	env []string
}

func (p project) index(t *testing.T, args ...string) []byte {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), *cordon, append([]string{"index"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.env, &stderr
	out, err := cmd.Output()
	// A search that fell back on words would be counted under the wrong name.
	if err != nil || slices.Contains(args, model) && strings.Contains(stderr.String(), "words alone") {
		t.Fatalf("index %q: %v\n%s", args, err, &stderr)
	}
	return out
}

func (p project) search(t *testing.T, model string) func(string) []place {
	return func(question string) (hits []place) {
		for line := range bytes.Lines(p.index(t, "search", "--json", "--limit", strconv.Itoa(depth), "--embedding-model", model, question)) {
			var hit place
			check(t, json.Unmarshal(line, &hit))
			hits = append(hits, hit)
		}
		return hits
	}
}

// byVectors opens the index that the binary made, since no command ranks by vectors alone.
func byVectors(t *testing.T, home, server string) func(string) []place {
	files, _ := filepath.Glob(filepath.Join(home, "*", "*", "index.db"))
	if len(files) != 1 {
		t.Fatalf("found %d indexes", len(files))
	}
	x, err := index.Open(t.Context(), files[0])
	check(t, err)
	t.Cleanup(func() { _ = x.Close() })
	embedder, err := embed.New(model, func(name string) string { return map[string]string{"OPENAI_BASE_URL": server}[name] })
	check(t, err)
	return func(question string) (hits []place) {
		found, err := x.Search(t.Context(), index.Query{Text: question, Limit: depth, Embedder: embedder, NoWords: true})
		if err != nil || found.Note != "" {
			t.Fatal(err, found.Note)
		}
		for _, h := range found.Hits {
			hits = append(hits, place{h.Source, h.Start, h.End})
		}
		return hits
	}
}

// serve starts llama.cpp's server and returns its address.
func serve(t *testing.T) string {
	cmd := exec.CommandContext(t.Context(), filepath.Join(*cache, "server/bin/llama-server"), "--model", filepath.Join(*cache, "embedding.gguf"),
		"--embeddings", "--host", "127.0.0.1", "--port", "0", "--ctx-size", "512", "--parallel", "1", "--threads", "1", "--no-webui")
	out, err := cmd.StderrPipe()
	check(t, err)
	cmd.Stdout = cmd.Stderr
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(out, &log)); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "server is listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return url
		}
	}
	t.Fatalf("the server did not start:\n%s", &log)
	return ""
}
