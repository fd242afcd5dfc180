package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/supervisor/internal/git"
)

// maxSubmoduleDepth bounds submodules within submodules.
const maxSubmoduleDepth = 8

// withSubmodules adds the changes inside each submodule of the tree to. One whose change cannot be read is withheld.
func (c checkout) withSubmodules(ctx context.Context, files []ProposedFile, from, to string) ([]ProposedFile, error) {
	now, err := c.sh.Submodules(ctx, to)
	if err != nil || len(now) == 0 {
		return files, err
	}
	was, err := c.sh.Submodules(ctx, from)
	if err != nil {
		return nil, err
	}
	for name, commit := range now {
		if was[name] == commit && !c.query.Uncommitted {
			continue
		}
		inner := checkout{run: c.run, query: c.query, sh: c.sh.In(name), prefix: c.prefix + name + "/", depth: c.depth + 1}
		inside, gap := inner.readSubmodule(ctx, was[name], commit)
		if files = append(files, inside...); gap != "" {
			files = slices.Insert(files, 0, ProposedFile{Path: c.prefix + name, Withheld: gap})
		}
	}
	return files, ctx.Err()
}

// readSubmodule returns the changes since the commit from, which is empty for a new submodule, or why it cannot.
func (c checkout) readSubmodule(ctx context.Context, from, head string) (files []ProposedFile, gap string) {
	dir := filepath.Join(c.run.Project.Root, c.prefix)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !storable(dir, info) {
		if entries, _ := os.ReadDir(dir); from == head && len(entries) == 0 {
			return nil, ""
		}
		return nil, "it is a submodule that is not checked out; run: git submodule update --init --recursive"
	}
	if c.depth > maxSubmoduleDepth {
		return nil, "it is a submodule that is nested too deep"
	}
	files, err := c.readSince(ctx, from, head)
	if err != nil {
		return nil, "it is a submodule whose change git cannot read, as when a commit was not fetched: " + err.Error()
	}
	return files, ""
}

func (c checkout) readSince(ctx context.Context, from, head string) (files []ProposedFile, err error) {
	if from, err = c.sh.Open(ctx, from); err != nil {
		return nil, err
	}
	var base []git.Blob
	if c.query.Uncommitted {
		if base, err = c.sh.Tree(ctx, from); err != nil {
			return nil, err
		}
	}
	return c.read(ctx, from, head, base)
}
