package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/index"
	"github.com/cordon/cordon/traces"
)

const (
	defaultHits = 8
	maxCompared = 100
)

// index runs vector_search, ingest_docs or embedding. Only a broken box or trace ends the run.
func (r *run) index(ctx context.Context, c *call) error {
	var text string
	var err error
	switch c.Name {
	case policy.IngestDocs:
		text, err = r.ingest(ctx, c, c.args.Paths, nil)
	case policy.Embedding:
		text, err = r.embedding(ctx, c)
	default:
		text, err = r.vectorSearch(ctx, c)
	}
	if unrecorded := r.concludeIndex(c, text, err); unrecorded != nil || !endsRun(err) {
		return unrecorded
	}
	return err
}

func (r *run) concludeIndex(c *call, text string, err error) error {
	if err != nil {
		text = strings.TrimSpace(text + "\nFailed: " + err.Error())
	}
	return r.conclude(c, traces.ToolResult{Output: text, Failed: err != nil})
}

func (r *run) vectorSearch(ctx context.Context, c *call) (string, error) {
	limit := cmp.Or(int(c.args.Limit), defaultHits)
	if err := checkQuestion(c.args.Query, limit); err != nil {
		return "", err
	}
	hits, note, err := r.searchIndex(ctx, c.args.Query, limit, r.embedder(c))
	if err != nil {
		return "", err
	}
	return hitsText(hits, note), nil
}

func (r *run) embedding(ctx context.Context, c *call) (string, error) {
	e := r.embedder(c)
	if e == nil {
		return "", errors.New("no embedding model is set; the user can name one with --embedding-model. vector_search works without, by words")
	}
	if len(c.args.Compare) > maxCompared {
		return "", fmt.Errorf("compare takes at most %d texts", maxCompared)
	}
	vectors, err := e.Documents(ctx, append([]string{c.args.Text}, c.args.Compare...))
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("%s, %d dimensions", e.Name(), len(vectors[0]))
	if len(vectors) == 1 {
		return fmt.Sprintf("%s:\n%.4f", text, vectors[0]), nil
	}
	text += ". Cosine similarity, where 1 is the same meaning:"
	for i, other := range vectors[1:] {
		text += fmt.Sprintf("\n%.3f %.60q", index.Similarity(vectors[0], other), outbound(r, c.args.Compare[i]))
	}
	return text, nil
}

// tracedEmbedder is the only way to the embedding model: it masks each text, and traces the request first.
type tracedEmbedder struct {
	run  *run
	call string
}

// embedder returns nil if there is no model.
func (r *run) embedder(c *call) index.Embedder {
	if r.Embedder == nil {
		return nil
	}
	return tracedEmbedder{r, c.ID}
}

func (e tracedEmbedder) Name() string { return e.run.Embedder.Name() }

func (e tracedEmbedder) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	texts, err := e.release(texts...)
	if err != nil {
		return nil, err
	}
	return e.run.Embedder.Documents(ctx, texts)
}

func (e tracedEmbedder) Query(ctx context.Context, text string) ([]float32, error) {
	texts, err := e.release(text)
	if err != nil {
		return nil, err
	}
	return e.run.Embedder.Query(ctx, texts[0])
}

func (e tracedEmbedder) release(texts ...string) ([]string, error) {
	texts = outbound(e.run, texts)
	event := traces.Embedding{Call: e.call, Host: e.run.Embedder.Host(), Model: e.Name(), Texts: len(texts)}
	for _, text := range texts {
		event.Bytes += len(text)
	}
	return texts, e.run.record(event)
}
