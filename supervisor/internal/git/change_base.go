package git

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxLinkHops bounds a chain of symbolic links.
const maxLinkHops = 8

// Blob is a file of a commit. The Text of a link is its target.
type Blob struct {
	Path, Text string
	Link       bool
	id         string
}

// Tree lists the files of a commit, without their Text.
func (sh Shell) Tree(ctx context.Context, commit string) ([]Blob, error) {
	return sh.list(ctx, "blob", commit)
}

// list returns a tree's entries of one kind, at any depth.
func (sh Shell) list(ctx context.Context, kind string, args ...string) (entries []Blob, err error) {
	listing, err := sh.script(plainGit).ask(ctx, append([]string{"ls-tree", "-r", "-z", "--full-tree"}, args...)...)
	for _, entry := range split(listing, 0) {
		about, name, _ := strings.Cut(entry, "\t")
		if f := strings.Fields(about); len(f) == 3 && f[1] == kind {
			entries = append(entries, Blob{Path: name, Link: f[0] == "120000", id: f[2]})
		}
	}
	return entries, err
}

// Read returns the wanted files of a tree, and those that links among them lead to.
func (sh Shell) Read(ctx context.Context, tree []Blob, wanted func(path string) bool) (read []Blob, err error) {
	taken := map[string]bool{}
	for range maxLinkHops {
		batch := slices.DeleteFunc(slices.Clone(tree), func(b Blob) bool { return taken[b.Path] || !wanted(b.Path) })
		if len(batch) == 0 {
			break
		}
		if err := sh.fill(ctx, batch); err != nil {
			return nil, err
		}
		var targets []string
		for _, b := range batch {
			if taken[b.Path] = true; b.Link {
				targets = append(targets, path.Join(path.Dir(b.Path), b.Text)+"/")
			}
		}
		read = append(read, batch...)
		wanted = func(name string) bool {
			return slices.ContainsFunc(targets, func(t string) bool { return strings.HasPrefix(name+"/", t) || strings.HasPrefix(t, name+"/") })
		}
	}
	return read, nil
}

func (sh Shell) fill(ctx context.Context, blobs []Blob) error {
	var ids strings.Builder
	for _, b := range blobs {
		ids.WriteString(b.id + "\n")
	}
	rest, err := sh.script(plainGit).feed(ctx, ids.String(), "cat-file", "--batch")
	if err != nil {
		return err
	}
	for i, b := range blobs {
		header, body, _ := strings.Cut(rest, "\n")
		size, err := strconv.Atoi(strings.TrimPrefix(header, b.id+" blob "))
		if err != nil || size < 0 || size > len(body) {
			return NoSpan(fmt.Sprintf("this clone lacks the base's %.200q\nhint: clone without --filter, or run: git fetch --refetch --no-filter", b.Path))
		}
		blobs[i].Text, rest = body[:size], strings.TrimPrefix(body[size:], "\n")
	}
	return nil
}
