package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	maxChangeBytes = 64 << 20
	maxDiffBytes   = 1 << 20
)

var (
	errTooLarge = errors.New("the file tools change files of up to 64 MiB: use the shell for this one")
	errStale    = errors.New("the file changed while this call awaited approval, so nothing was written: read it and try again")
)

// state is a file's content, or its absence.
type state struct {
	content string
	exists  bool
}

func (s state) base() string {
	if !s.exists {
		return "absent"
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.content)))
}

// change serves write_file and edit_file. All that can fail on the arguments
// fails before the guard creates or journals anything.
func (c *call) change(ctx context.Context) (Result, error) {
	if strings.HasSuffix(c.Path, "/") {
		return Result{}, fmt.Errorf("%s names a folder: give a file's path; missing folders are created with it", quote(c.Path))
	}
	if _, err := c.guard.Change(c.Path, false); err != nil {
		return Result{}, err
	}
	var before state
	held, err := c.openFile(c.Path)
	if err == nil {
		defer held.Close() // holds the lock until the write is done
		before.exists = true
		before.content, err = lockAndRead(ctx, held.File)
	}
	if err != nil && (before.exists || c.Tool == "edit_file" || !errors.Is(err, fs.ErrNotExist)) {
		return Result{}, err
	}
	after, text, err := c.plan(before)
	switch {
	case err != nil:
		return Result{}, err
	case before.exists && after == before.content:
		return Result{Text: quote(c.Path) + " already has this content; nothing changed", Base: before.base()}, nil
	case c.Preview:
		return Result{Text: "Nothing has changed yet", Diff: diff(c.Path, before, after), Base: before.base()}, nil
	}
	return c.commit(ctx, held, before, after, text)
}

// plan returns the new content, and what to say once it is written.
func (c *call) plan(before state) (after, text string, err error) {
	name := quote(c.Path)
	switch {
	case c.Base != "" && c.Base != before.base():
		err = errStale
	case c.Tool == "edit_file":
		after, text, err = edit(before.content, c.Old, c.New, c.ReplaceAll)
		text = "Edited " + name + ": " + text
	case len(c.Content) > maxChangeBytes:
		err = errTooLarge
	case before.exists:
		after, text = c.Content, "Wrote "+name+": "+count(len(c.Content), "byte")
	default:
		after, text = c.Content, "Created "+name+": "+count(len(c.Content), "byte")
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	return after, text, nil
}

func (c *call) commit(ctx context.Context, held opened, before state, after, text string) (Result, error) {
	f, err := c.guard.Change(c.Path, true)
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	// The file may be new, or an editor, which takes no lock, may have changed or replaced it.
	read := lockAndRead
	if info, err := f.Stat(); err == nil && before.exists && os.SameFile(info, held.info) {
		read = readContent // a second lock would wait for our own
	}
	now, err := read(ctx, f)
	if err == nil && now != before.content {
		after, text, err = c.plan(state{now, true})
	}
	if err != nil {
		return Result{}, err
	}
	if err := overwrite(f, now, after); err != nil {
		return Result{}, fmt.Errorf("%s: %w", quote(c.Path), err)
	}
	return Result{Text: text}, f.Close()
}

func diff(path string, before state, after string) string {
	from, to := quote("a/"+strings.TrimPrefix(path, "/")), quote("b/"+strings.TrimPrefix(path, "/"))
	if !before.exists {
		from = "/dev/null"
	}
	header := "--- " + from + "\n+++ " + to + "\n"
	switch {
	case isBinary([]byte(clip(before.content, sniffBytes))):
		// Only the old side is left out: what a model writes is always shown.
		return fmt.Sprintf("[replaces %d bytes of binary content]\n", len(before.content)) + diff(path, state{exists: true}, after)
	case before.content == after:
		return header
	}
	text := valid(udiff.Unified(from, to, before.content, after))
	if len(text) > maxDiffBytes {
		return fmt.Sprintf("%s\n[the diff is cut here; %d more bytes are not shown]\n", clip(text, maxDiffBytes), len(text)-maxDiffBytes)
	}
	return text
}
