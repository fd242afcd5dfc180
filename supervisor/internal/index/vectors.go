package index

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

const embedBatch = 32

var errModelChanged = errors.New("the embedding model changed while vectors were being made; add the documents again")

// Embedded is what Embed did.
type Embedded struct {
	Vectors int
	// Replaced names the model whose vectors were all dropped, if one was.
	Replaced string
}

// Embed gives a vector to each chunk of the named documents that lacks one. It sends no other
// document's text, since that may have become secret since it was added. progress may be nil.
func (x *Index) Embed(ctx context.Context, e Embedder, names map[string]bool, progress func(done, total int)) (did Embedded, err error) {
	old, err := x.model(ctx)
	if err != nil {
		return did, err
	}
	todo, err := x.unembedded(ctx, names)
	if err != nil || len(names) == 0 || len(todo) == 0 && old.name == e.Name() && !old.doubted {
		return did, err
	}
	mark, err := probe(ctx, e)
	if err != nil {
		return did, err
	}
	if did.Replaced, err = x.adopt(ctx, e.Name(), mark); err != nil {
		return did, err
	}
	if todo, err = x.unembedded(ctx, names); err != nil {
		return did, err
	}
	for ids := range slices.Chunk(todo, embedBatch) {
		if err := x.embed(ctx, e, mark, ids); err != nil {
			return did, err
		}
		if did.Vectors += len(ids); progress != nil {
			progress(did.Vectors, len(todo))
		}
	}
	return did, nil
}

func (x *Index) unembedded(ctx context.Context, names map[string]bool) (ids []int64, err error) {
	var id int64
	var name string
	err = x.read(ctx, func(tx *sql.Tx) error {
		return each(tx, []any{&id, &name}, func() {
			if names[name] {
				ids = append(ids, id)
			}
		}, "SELECT chunks.id, name FROM sources JOIN chunks ON chunks.source = sources.id WHERE chunks.id NOT IN (SELECT chunk FROM vectors)")
	})
	return ids, err
}

// embed holds no lock while it waits for the model. Chunks can go meanwhile, but their ids are never used again.
func (x *Index) embed(ctx context.Context, e Embedder, mark []float32, wanted []int64) error {
	var ids []int64
	var passages []string
	err := x.read(ctx, func(tx *sql.Tx) error {
		for _, id := range wanted {
			if source, c, err := loadChunk(tx, id); err == nil {
				ids, passages = append(ids, id), append(passages, c.Passage(source))
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	vectors, err := e.Documents(ctx, passages)
	if err != nil {
		return err
	}
	return x.write(ctx, func(tx *sql.Tx) error {
		m, err := storedModel(tx)
		for i := 0; i < len(ids) && err == nil; i++ {
			if !m.is(e.Name(), mark) || len(vectors[i]) != len(mark) {
				return errModelChanged
			}
			_, err = tx.Exec("INSERT OR REPLACE INTO vectors SELECT id, ? FROM chunks WHERE id = ?", encode(vectors[i]), ids[i])
		}
		return err
	})
}

func loadChunk(tx *sql.Tx, id int64) (source string, c chunk.Chunk, err error) {
	err = tx.QueryRow("SELECT name, first, last, title, text FROM chunks JOIN sources ON sources.id = chunks.source WHERE chunks.id = ?", id).
		Scan(&source, &c.Start, &c.End, &c.Title, &c.Text)
	return source, c, err
}
