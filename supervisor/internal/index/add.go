package index

import (
	"context"
	"errors"
	"maps"

	"github.com/cordon/cordon/supervisor/internal/chunk"
)

// batchChunks is about how much work a kill can lose.
const batchChunks = 500

// Listing is all that lies at a path or a URL now.
type Listing struct {
	Root  string
	Files []File
	// Read returns a file's bytes. A Skip error leaves that file out; any other ends the work.
	Read func(ctx context.Context, name string) ([]byte, error)
	// Mask, if set, is given every text before it is stored.
	Mask func(string) string
	// Progress, if set, is told how many of the Files are dealt with.
	Progress func(done, total int)
}

// File is a document's name and the hash of its contents.
type File struct{ Name, SHA256 string }

// Add makes the index agree with a listing, reading only what changed, and adds what it did to report.
func (x *Index) Add(ctx context.Context, l Listing, report *Report) error {
	known, err := x.known(ctx, l.Root)
	if err != nil {
		return err
	}
	// First, since a file may be missing from the listing because it has become secret.
	gone := maps.Clone(known)
	for _, f := range l.Files {
		delete(gone, f.Name)
	}
	removed, err := x.drop(ctx, gone)
	if err != nil {
		return err
	}
	report.Removed += removed
	var batch []document
	var size int
	for i, f := range l.Files {
		if old, had := known[f.Name]; had && old.sha256 == f.SHA256 && old.chunker == chunk.Version {
			report.count(f.Name, old.problem, &report.Unchanged)
		} else {
			doc, err := l.load(ctx, f)
			if err != nil {
				return err
			}
			doc.replaces = had && old.problem == ""
			batch, size = append(batch, doc), size+len(doc.chunks)+1
		}
		if size >= batchChunks || size > 0 && i == len(l.Files)-1 {
			if err := x.store(ctx, batch, report); err != nil {
				return err
			}
			batch, size = nil, 0
			if l.Progress != nil {
				l.Progress(i+1, len(l.Files))
			}
		}
	}
	return nil
}

func (l Listing) load(ctx context.Context, f File) (document, error) {
	doc := document{File: f}
	data, err := l.Read(ctx, f.Name)
	if skip, ok := errors.AsType[Skip](err); ok {
		// With no hash, it is tried again next time.
		return document{File: File{Name: f.Name}, problem: skip.Reason}, nil
	} else if err != nil {
		return doc, err
	}
	format := f.Name
	if IsPage(f.Name) {
		format = "page.md"
	}
	// Masked whole, since a cut can divide a secret, and again in chunks, since decoding can reveal one.
	if doc.chunks, err = chunk.Split(format, []byte(l.mask(string(data)))); err != nil {
		doc.problem = err.Error()
	}
	for i, c := range doc.chunks {
		c.Title, c.Text = l.mask(c.Title), l.mask(c.Text)
		doc.chunks[i] = c
		doc.words = append(doc.words, [2]string{chunk.Words(c.Subject(f.Name)), chunk.Words(c.Text)})
	}
	return doc, nil
}

func (l Listing) mask(text string) string {
	if l.Mask == nil {
		return text
	}
	return l.Mask(text)
}
