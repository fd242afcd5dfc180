package index

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

const (
	// MaxHits is how deep each ranking goes.
	MaxHits = 100
	// titleWeight is what a word in a passage's subject counts for, against one in the text.
	titleWeight = 2.0
	// wordsShare is the part of a fused score that comes from words.
	wordsShare = 0.4
)

type scored struct {
	id    int64
	score float64
}

func bestFirst(list []scored) []scored {
	slices.SortFunc(list, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id)) })
	return list
}

func rankWords(tx *sql.Tx, question string) (list []scored, err error) {
	match := chunk.Match(question)
	if match == "" {
		return nil, nil
	}
	var s scored
	err = each(tx, []any{&s.id, &s.score}, func() { list = append(list, s) },
		"SELECT rowid, -bm25(words, ?, 1) AS score FROM words WHERE words MATCH ? ORDER BY score DESC, rowid LIMIT ?", titleWeight, match, MaxHits)
	return list, err
}

// rankVectors compares the question with every vector, so it misses none.
func rankVectors(tx *sql.Tx, question []float32) (list []scored, err error) {
	var id int64
	var vector sql.RawBytes
	err = each(tx, []any{&id, &vector}, func() { list = append(list, scored{id, dot(question, vector)}) }, "SELECT chunk, vector FROM vectors")
	return bestFirst(list), err
}

// fuse adds scaled scores, not ranks, so that a ranking that is sure of its first hit counts for more than one that is not.
func fuse(byWords, byVectors []scored) (fused []scored) {
	share := wordsShare
	if len(byWords) == 0 {
		share = 0
	}
	sums := map[int64]float64{}
	addScaled(sums, byWords, share)
	// A passage that has no vector is not marked down for it: its words count in full.
	bare := maps.Clone(sums)
	for _, s := range byVectors {
		delete(bare, s.id)
	}
	for id := range bare {
		sums[id] /= share
	}
	addScaled(sums, byVectors, 1-share)
	for id, sum := range sums {
		fused = append(fused, scored{id, sum})
	}
	return bestFirst(fused)
}

// addScaled gives a ranking's first hit the whole share, and the one at the cut-off nothing.
func addScaled(sums map[int64]float64, list []scored, share float64) {
	var cutoff float64
	if len(list) >= MaxHits {
		list, cutoff = list[:MaxHits], list[MaxHits-1].score
	}
	for _, s := range list {
		scaled := 1.0
		if span := list[0].score - cutoff; span > 0 {
			scaled = max(s.score-cutoff, 0) / span
		} else if s.score <= 0 {
			scaled = 0
		}
		sums[s.id] += share * scaled
	}
}
