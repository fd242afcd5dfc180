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
	"strings"
	"testing"
	"time"
)

var (
	cordon = flag.String("cordon", "", "the built binary")
	cache  = flag.String("cache", "", "the folder that fetch.sh filled")
	goroot = flag.String("goroot", "", "the Go installation whose library is indexed")
)

const depth = 5

func TestRecall(t *testing.T) {
	p := project{dir: t.TempDir(), env: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "OPENAI_BASE_URL=" + serve(t) + "/v1"}}
	places := copyCorpus(t, p.dir)
	sets := [][]question{readQuestions(t, "questions.tsv", places), readQuestions(t, "held-out.tsv", places)}
	start := time.Now()
	t.Logf("%s in %v", bytes.TrimSpace(p.index(t, "add", ".")), time.Since(start).Round(time.Second))

	found := map[string]int{}
	for _, by := range []string{"words", "vectors", "both"} {
		tuning, heldOut := p.answered(t, by, sets[0]), p.answered(t, by, sets[1])
		found[by] = tuning + heldOut
		t.Logf("%-7s recall@%d %.2f: %d of %d tuning questions, %d of %d held out", by, depth,
			float64(found[by])/float64(len(sets[0])+len(sets[1])), tuning, len(sets[0]), heldOut, len(sets[1]))
	}
	if found["both"] < max(found["words"], found["vectors"]) {
		t.Error("the fused ranking is worse than one of its parts")
	}
}

type project struct {
	dir string
	env []string
}

func (p project) index(t *testing.T, args ...string) []byte {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), *cordon, append([]string{"index"}, args...)...)
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	cmd.Env = append(slices.Clone(p.env), "CORDON_EMBEDDING_MODEL=openai:all-MiniLM-L6-v2")
	out, err := cmd.Output()
	// A search that fell back on words would be counted under the wrong name.
	if err != nil || !slices.Contains(args, "words") && strings.Contains(stderr.String(), "words alone") {
		t.Fatalf("index %q: %v\n%s", args, err, &stderr)
	}
	return out
}

// answered counts the questions for which one of the first hits overlaps an answer.
func (p project) answered(t *testing.T, by string, questions []question) (count int) {
	for _, q := range questions {
		hits, found := json.NewDecoder(bytes.NewReader(p.index(t, "search", "--json", "--by", by, q.text))), false
		for i := 0; i < depth && hits.More(); i++ {
			var hit place
			check(t, hits.Decode(&hit))
			found = found || slices.ContainsFunc(q.answers, hit.overlaps)
		}
		if found {
			count++
		} else if by == "both" {
			t.Logf("missed: %s", q.text)
		}
	}
	return count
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
