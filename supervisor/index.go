package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/index"
	"github.com/cordon/cordon/supervisor/internal/web"
)

// IndexEntry is one document in a project's index.
type IndexEntry struct {
	// Source is a path in the workspace, an absolute path or a URL.
	Source string `json:"source"`
	Chunks int    `json:"chunks"`
	// Vectors counts the chunks that have one, made by Model.
	Vectors int    `json:"vectors"`
	Model   string `json:"model,omitempty"`
}

func (p Project) indexFile() string { return filepath.Join(p.Dir, "index.db") }

// withIndex calls use if there is an index. It makes none.
func (p Project) withIndex(ctx context.Context, use func(*index.Index) error) error {
	if _, err := os.Stat(p.indexFile()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	x, err := index.Open(ctx, p.indexFile())
	if err != nil {
		return err
	}
	return errors.Join(use(x), x.Close())
}

// IndexEntries lists the documents in the project's index, by name.
func (p Project) IndexEntries(ctx context.Context) (entries []IndexEntry, err error) {
	err = p.withIndex(ctx, func(x *index.Index) error {
		sources, model, err := x.List(ctx)
		for _, s := range sources {
			entry := IndexEntry{Source: s.Name, Chunks: s.Chunks, Vectors: s.Vectors}
			if s.Vectors > 0 {
				entry.Model = model
			}
			entries = append(entries, entry)
		}
		return err
	})
	return entries, err
}

// RemoveFromIndex drops a page by its URL, or the documents at or below an absolute path, and counts them.
func (p Project) RemoveFromIndex(ctx context.Context, source string) (removed int, err error) {
	if !index.IsPage(source) {
		if resolved, err := realPath(source); err == nil {
			source = resolved
		}
		if source == p.Root {
			source = "."
		}
		source = strings.TrimPrefix(source, p.Root+"/")
	} else if u, err := web.ParseURL(source); err == nil {
		source = u.String()
	}
	err = p.withIndex(ctx, func(x *index.Index) (err error) {
		removed, err = x.Remove(ctx, source)
		return err
	})
	return removed, err
}

// DeleteIndex deletes the project's index, even one that cannot be opened.
func (p Project) DeleteIndex() error {
	if err := index.Delete(p.indexFile()); err != nil {
		return fmt.Errorf("deleting the index: %w", err)
	}
	return nil
}
