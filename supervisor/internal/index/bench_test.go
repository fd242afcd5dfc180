package index

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

// instant stands in for a model of 384 dimensions, so that only the index is timed.
type instant struct{ *rand.Rand }

func (instant) Name() string { return "instant" }

func (m instant) Query(_ context.Context, text string) ([]float32, error) {
	v := make([]float32, 384)
	if text == probeText {
		v[0] = 1
		return v, nil
	}
	for i := range v {
		v[i] = float32(m.NormFloat64() / 19.6)
	}
	return v, nil
}

func (m instant) Documents(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	for _, text := range texts {
		vectors = append(vectors, must(m.Query(ctx, text)))
	}
	return vectors, nil
}

// goSource returns Go's own source files, until they come to that many chunks.
func goSource(b *testing.B, chunks int) texts {
	root := os.DirFS(filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src"))
	files := texts{}
	must(0, fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && chunks > 0 && d.Type().IsRegular() && strings.HasSuffix(name, ".go") {
			data := must(fs.ReadFile(root, name))
			pieces, _ := chunk.Split(name, data)
			files[name], chunks = string(data), chunks-len(pieces)
		}
		return err
	}))
	if chunks > 0 {
		b.Fatalf("Go's source is %d chunks short", chunks)
	}
	return files
}

func BenchmarkIndex(b *testing.B) {
	questions := []string{
		"how is a tar header checksum computed", "read a line from a buffered reader", "where are function calls inlined",
		"verify a certificate chain", "return an error if the value has the wrong type",
	}
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			files, x, e := goSource(b, size), open(b), instant{rand.New(rand.NewPCG(1, 2))}
			timed := func(unit string, times int, work func()) {
				began := time.Now()
				work()
				b.ReportMetric(float64(time.Since(began).Milliseconds())/float64(times), unit)
			}
			timed("ms/add", 1, func() { report, _ := files.add(b, x, "."); b.ReportMetric(float64(report.Chunks), "chunks") })
			timed("ms/vectors", 1, func() { must(x.Embed(b.Context(), e, files.names(), nil)) })
			timed("ms/add-again", 1, func() { files.add(b, x, "."); must(x.Embed(b.Context(), e, files.names(), nil)) })
			for unit, e := range map[string]Embedder{"ms/query-words": nil, "ms/query-both": e} {
				timed(unit, len(questions), func() {
					for _, question := range questions {
						must(x.Search(b.Context(), Query{Text: question, Limit: 10, Embedder: e}))
					}
				})
			}
			var bytes float64
			must(0, x.db.QueryRow("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&bytes))
			b.ReportMetric(bytes/1e6, "MB")
		})
	}
}
