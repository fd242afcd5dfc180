package index

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/policy"
)

// Source is one document in the index.
type Source struct {
	// Name is a path in the workspace, an absolute path or a URL.
	Name   string `json:"source"`
	Chunks int    `json:"chunks"`
	// Vectors counts the chunks that have one, made by Model.
	Vectors int    `json:"vectors"`
	Model   string `json:"model,omitempty"`
}

// IsPage tells a URL from a path, which is clean and so never holds two slashes in a row.
func IsPage(name string) bool {
	scheme, _, found := strings.Cut(name, "://")
	return found && !strings.Contains(scheme, "/")
}

// covers reports whether name is root or lies below it. The root "." is the workspace.
func covers(root, name string) bool {
	switch {
	case IsPage(root) || IsPage(name):
		return root == name
	case root == ".":
		return !strings.HasPrefix(name, "/")
	}
	return policy.Within(name, filepath.Clean(root))
}

// List returns the documents in the order of their names.
func (x *Index) List(ctx context.Context) (sources []Source, err error) {
	err = x.read(ctx, func(tx *sql.Tx) error {
		kept, err := storedModel(tx)
		if err != nil {
			return err
		}
		var s Source
		return each(tx, []any{&s.Name, &s.Chunks, &s.Vectors}, func() {
			if s.Model = kept.name; s.Vectors == 0 {
				s.Model = ""
			}
			sources = append(sources, s)
		}, `
			SELECT name, count(chunks.id), count(vectors.chunk) FROM sources
			LEFT JOIN chunks ON chunks.source = sources.id LEFT JOIN vectors ON vectors.chunk = chunks.id
			WHERE problem = '' GROUP BY name ORDER BY name`)
	})
	return sources, err
}

// Remove drops the documents at or below root, and counts them.
func (x *Index) Remove(ctx context.Context, root string) (int, error) {
	known, err := x.known(ctx, root)
	if err != nil {
		return 0, err
	}
	return x.drop(ctx, known)
}

// stamp is what a document was when it was last read. One with a problem has no chunks.
type stamp struct {
	sha256, problem string
	chunker         int
}

func (x *Index) known(ctx context.Context, root string) (map[string]stamp, error) {
	known := map[string]stamp{}
	var name string
	var s stamp
	from, to := root, root+"0" // '0' follows '/'
	if root == "." || root == "/" {
		from, to = "", "\xff"
	}
	return known, x.read(ctx, func(tx *sql.Tx) error {
		return each(tx, []any{&name, &s.sha256, &s.chunker, &s.problem}, func() {
			if covers(root, name) {
				known[name] = s
			}
		}, "SELECT name, sha256, chunker, problem FROM sources WHERE name >= ? AND name < ?", from, to)
	})
}

func (x *Index) drop(ctx context.Context, gone map[string]stamp) (dropped int, err error) {
	if len(gone) == 0 {
		return 0, nil
	}
	err = x.write(ctx, func(tx *sql.Tx) error {
		for name, s := range gone {
			if _, err := tx.Exec("DELETE FROM sources WHERE name = ?", name); err != nil {
				return err
			}
			if s.problem == "" {
				dropped++
			}
		}
		return nil
	})
	return dropped, err
}
