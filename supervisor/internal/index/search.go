package index

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

// bareCode scales the score of code that no comment explains, which is less often the answer to a question in words.
const bareCode = 0.8

// Query is one search.
type Query struct {
	Text  string
	Limit int
	// Embedder may be nil, for a search by words alone.
	Embedder Embedder
	// NoWords ranks by vectors alone, to measure them.
	NoWords bool
	// Hide, if set, says which documents must not be returned.
	Hide func(source string) bool
}

// Hit is one passage. Its Score, up to 1, compares it only with the other hits of that search.
type Hit struct {
	Source string
	chunk.Chunk
	Score float64
}

// Found is a search's hits, best first. Note says if meaning could not be used in full, and why.
type Found struct {
	Hits []Hit
	Note string
	// Empty is set if the index holds nothing.
	Empty bool
}

// meaning is a question's vector, and the probe of the model that made it.
type meaning struct{ vector, probe []float32 }

// Search falls back on words when the model fails or is not the one that made the vectors.
func (x *Index) Search(ctx context.Context, q Query) (found Found, err error) {
	kept, err := x.model(ctx)
	if err != nil {
		return found, err
	}
	asked, why := x.understand(ctx, q, kept)
	err = x.read(ctx, func(tx *sql.Tx) error {
		var chunks int
		if err := tx.QueryRow("SELECT count(*) FROM chunks").Scan(&chunks); err != nil {
			return err
		}
		found.Empty = chunks == 0
		// Looked up again in this snapshot, since another process may have replaced the vectors.
		if kept, err = storedModel(tx); err != nil {
			return err
		} else if why == "" && !kept.is(q.Embedder.Name(), asked.probe) {
			why = errModelChanged.Error()
		}
		var byWords, byVectors []scored
		if why != "" {
			found.Note = "searched by words alone: " + why
		} else if byVectors, err = rankVectors(tx, asked.vector); err != nil {
			return err
		} else if missing := chunks - len(byVectors); missing > 0 {
			found.Note = fmt.Sprintf("%d of %d passages have no vector yet and were searched by words alone; add their documents again", missing, chunks)
		}
		if !q.NoWords {
			if byWords, err = rankWords(tx, q.Text); err != nil {
				return err
			}
		}
		found.Hits, err = q.hits(tx, fuse(byWords, byVectors))
		return err
	})
	return found, err
}

// understand embeds the question, or says why not.
func (x *Index) understand(ctx context.Context, q Query, kept model) (m meaning, why string) {
	const again = "; add the documents again to make new vectors"
	switch {
	case q.Embedder == nil:
		return m, "no embedding model is set (--embedding-model)"
	case kept.name == "":
		return m, "the index has no vectors" + again
	case kept.name != q.Embedder.Name():
		return m, fmt.Sprintf("the embedding model changed from %s to %s%s", kept.name, q.Embedder.Name(), again)
	}
	var err error
	if m.probe, err = probe(ctx, q.Embedder); err == nil {
		m.vector, err = q.Embedder.Query(ctx, q.Text)
	}
	if err != nil {
		return m, "the embedding model failed: " + err.Error()
	}
	if !kept.is(kept.name, m.probe) || len(m.vector) != len(m.probe) {
		// If this fails, the next search tries again.
		_, _ = x.db.ExecContext(ctx, "UPDATE model SET doubted = 1")
		return m, "the embedding model changed, though it is still called " + kept.name + again
	}
	return m, ""
}

func (q Query) hits(tx *sql.Tx, ranked []scored) (hits []Hit, err error) {
	for _, s := range ranked {
		// A score can only fall here, so nothing further down could enter.
		if len(hits) >= q.Limit && (q.Limit <= 0 || s.score <= hits[q.Limit-1].Score) {
			break
		}
		source, c, err := loadChunk(tx, s.id)
		if err != nil {
			return nil, err
		}
		// One word is more likely a name, whose declaration may well have no comment.
		if len(strings.Fields(q.Text)) > 1 && !c.Explained(source) {
			s.score *= bareCode
		}
		if q.Hide == nil || !q.Hide(source) {
			hits = append(hits, Hit{source, c, s.score})
			slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
			hits = hits[:min(len(hits), q.Limit)]
		}
	}
	return hits, nil
}
