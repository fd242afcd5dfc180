package index

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"math"
)

// probeText's vector tells models apart where their names do not: a local server may answer to any name.
const probeText = "Cordon embeds this sentence to tell one model from another."

// sameDirection allows for a service's rounding and batching.
const sameDirection = 0.98

// Embedder turns text into vectors of length 1. An error means that there are none.
type Embedder interface {
	Name() string
	Documents(ctx context.Context, texts []string) ([][]float32, error)
	Query(ctx context.Context, text string) ([]float32, error)
}

// model identifies what made a set of vectors.
type model struct {
	name  string
	probe []byte
	// doubted is set once a search has met another model under this name.
	doubted bool
}

func storedModel(tx *sql.Tx) (m model, err error) {
	err = tx.QueryRow("SELECT name, probe, doubted FROM model").Scan(&m.name, &m.probe, &m.doubted)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return m, err
}

func (x *Index) model(ctx context.Context) (m model, err error) {
	err = x.read(ctx, func(tx *sql.Tx) error { m, err = storedModel(tx); return err })
	return m, err
}

func probe(ctx context.Context, e Embedder) ([]float32, error) {
	vectors, err := e.Documents(ctx, []string{probeText})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (m model) is(name string, probe []float32) bool {
	return m.name == name && len(m.probe) == 4*len(probe) && dot(probe, m.probe) >= sameDirection
}

// adopt makes a model the index's own, and returns the name of the one whose vectors that dropped.
func (x *Index) adopt(ctx context.Context, name string, probe []float32) (replaced string, err error) {
	err = x.write(ctx, func(tx *sql.Tx) error {
		old, err := storedModel(tx)
		if err != nil {
			return err
		}
		if old.is(name, probe) {
			_, err = tx.Exec("UPDATE model SET doubted = 0")
			return err
		}
		replaced = old.name
		if _, err = tx.Exec("DELETE FROM vectors; DELETE FROM model"); err == nil {
			_, err = tx.Exec("INSERT INTO model VALUES (?, ?, 0)", name, encode(probe))
		}
		return err
	})
	return replaced, err
}

func encode(vector []float32) []byte {
	data := make([]byte, 0, 4*len(vector))
	for _, v := range vector {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(v))
	}
	return data
}

func dot(vector []float32, encoded []byte) float64 {
	var sum float32
	for i, v := range vector[:min(len(vector), len(encoded)/4)] {
		sum += v * math.Float32frombits(binary.LittleEndian.Uint32(encoded[4*i:]))
	}
	return float64(sum)
}

// Similarity is the cosine of the angle between two vectors of one model.
func Similarity(a, b []float32) float64 { return dot(a, encode(b)) }
