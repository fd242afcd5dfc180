package index

import (
	"context"
	"database/sql"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

// document is a file that is ready to be stored, so that the write lock is held only for writing.
type document struct {
	File
	problem  string
	replaces bool
	chunks   []chunk.Chunk
	// words holds each chunk's two columns of the full-text table.
	words [][2]string
}

func (x *Index) store(ctx context.Context, batch []document, report *Report) error {
	err := x.write(ctx, func(tx *sql.Tx) error {
		for _, doc := range batch {
			if err := doc.replace(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, doc := range batch {
		counter := &report.Added
		if doc.replaces {
			counter = &report.Changed
		}
		report.count(doc.Name, doc.problem, counter)
		report.Chunks += len(doc.chunks)
	}
	return nil
}

// replace keeps the vectors of the passages that did not change.
func (d document) replace(tx *sql.Tx) error {
	kept := map[string][]byte{}
	var old chunk.Chunk
	var vector []byte
	if d.replaces {
		err := each(tx, []any{&old.Title, &old.Text, &vector}, func() { kept[old.Passage(d.Name)] = vector }, `
			SELECT title, text, vector FROM sources JOIN chunks ON chunks.source = sources.id
			JOIN vectors ON vectors.chunk = chunks.id WHERE name = ? AND chunker = ?`, d.Name, chunk.Version)
		if err != nil {
			return err
		}
	}
	if _, err := tx.Exec("DELETE FROM sources WHERE name = ?", d.Name); err != nil {
		return err
	}
	source, err := insert(tx, "INSERT INTO sources VALUES (NULL, ?, ?, ?, ?)", d.Name, d.SHA256, chunk.Version, d.problem)
	for i := 0; i < len(d.chunks) && err == nil; i++ {
		err = insertChunk(tx, source, d.chunks[i], d.words[i], kept[d.chunks[i].Passage(d.Name)])
	}
	return err
}

func insertChunk(tx *sql.Tx, source int64, c chunk.Chunk, words [2]string, vector []byte) error {
	id, err := insert(tx, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)", source, c.Start, c.End, c.Title, c.Text)
	if err == nil {
		_, err = tx.Exec("INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)", id, words[0], words[1])
	}
	if err == nil && vector != nil {
		_, err = tx.Exec("INSERT INTO vectors VALUES (?, ?)", id, vector)
	}
	return err
}

func insert(tx *sql.Tx, statement string, values ...any) (int64, error) {
	result, err := tx.Exec(statement, values...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}
