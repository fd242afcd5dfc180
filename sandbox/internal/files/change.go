package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

const (
	maxChangeBytes = 64 << 20
	maxDiffBytes   = 1 << 20
	maxAttempts    = 8
)

var (
	errTooLarge = errors.New("the file tools change files of up to 64 MiB: use the shell for this one")
	errStale    = errors.New("the file changed while this call awaited approval, so nothing was written: read it and try again")
	errRaced    = errors.New("something else keeps changing the file, so nothing was written: read it and try again when that has finished")
)

// state is a file's content, or its absence.
type state struct {
	content, digest string
	exists          bool
	changed         time.Time
}

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// plan is a change that has passed every check.
type plan struct {
	content  string // the bytes to store
	from, to string // the text before and after, for a diff
	binary   bool   // what is replaced is not text
	report   string
}

// change serves write_file and edit_file. If the file changes under an attempt, the next is planned and checked afresh.
func (c *call) change(ctx context.Context) (res Result, err error) {
	if strings.HasSuffix(c.Path, "/") {
		return Result{}, fmt.Errorf("%s names a folder: give a file's path; missing folders are created with it", quote(c.Path))
	}
	for range maxAttempts {
		if res, err = c.attempt(ctx); !errors.Is(err, errRaced) {
			break
		}
	}
	return res, err
}

// attempt fails on all that is wrong with the arguments before the guard creates or journals anything.
func (c *call) attempt(ctx context.Context) (Result, error) {
	if err := c.guard.MayWrite(c.Path); err != nil {
		return Result{}, err
	}
	before := state{digest: absent}
	held, err := c.openFile(c.Path)
	if err == nil {
		defer held.Close() // holds the lock until the write is done
		before, err = lockAndRead(ctx, held.File)
	}
	if err != nil && (c.Tool == "edit_file" || !errors.Is(err, fs.ErrNotExist)) {
		return Result{}, err
	}
	p, err := c.plan(before)
	switch {
	case errors.Is(err, errRemoved):
		return Result{Seen: wire.Seen{Digest: absent}}, fmt.Errorf("%s: %w", quote(c.Path), err)
	case err != nil:
		return Result{}, fmt.Errorf("%s: %w", quote(c.Path), err)
	}
	config, err := c.guard.Judge(c.Path, p.content)
	switch {
	case err != nil:
	case c.Preview:
		return Result{Text: "Nothing has changed yet", Diff: diff(c.Path, before, p), Base: before.digest}, nil
	case before.exists && p.content == before.content:
	case config:
		if err = c.guard.Install(c.Path, before.content, p.content); errors.Is(err, fs.ErrExist) {
			err = errRaced
		}
	default:
		err = c.commit(ctx, held, before, p.content)
	}
	if err != nil {
		return Result{}, err
	}
	return Result{Text: p.report, Seen: c.seenAfter(before, p.content)}, nil
}

func (c *call) plan(before state) (p plan, err error) {
	switch {
	case c.Base != "" && c.Base != before.digest:
		return p, errStale
	case c.Tool == "edit_file":
		p, err = c.planEdit(before)
	default:
		p, err = c.planWrite(before)
	}
	if err == nil && len(p.content) > maxChangeBytes {
		err = errTooLarge
	}
	return p, err
}

func (c *call) planEdit(before state) (plan, error) {
	f, err := decode(before.content)
	if err != nil {
		return plan{}, err
	}
	from, to := c.Old, c.New
	if bare := f.withoutMark(from); bare != from {
		from, to = bare, f.withoutMark(to)
	}
	if f.endsLinesWithCR() {
		from, to = toCR.Replace(from), toCR.Replace(to)
	}
	edited, where, err := edit(f.body, from, to, c.ReplaceAll)
	if err != nil {
		return plan{}, err
	}
	p := plan{content: f.encoding.Encode(edited), from: f.body, to: edited, report: "Edited " + quote(c.Path) + ": " + where}
	return p, f.accepts(to, from)
}

func (c *call) planWrite(before state) (plan, error) {
	f, err := decode(before.content)
	binary := errors.Is(err, errBinary) // it has no encoding or line ends to keep
	if err != nil && !binary {
		return plan{}, err
	}
	p := plan{from: f.body, to: f.replacedBy(c.Content), binary: binary}
	p.content = f.encoding.Encode(p.to)
	name, size := quote(c.Path), count(len(p.content), "byte")
	switch {
	case !before.exists:
		p.report = "Created " + name + ": " + size
	case p.content == before.content:
		p.report = name + " already has this content; nothing changed" + f.kept()
		return p, nil
	case c.Seen.Digest == "" && before.content != "":
		p.report = "Wrote " + name + ": " + size + ", in place of " + count(len(before.content), "byte") + " that you had not read" + f.kept()
	default:
		p.report = "Wrote " + name + ": " + size + f.kept()
	}
	if err := c.mayReplace(before); err != nil {
		return plan{}, err
	}
	return p, f.accepts(c.Content, "")
}

// commit compares and writes in one step of the guard, so no run's command can open, move or
// replace the file in between. An editor heeds neither the guard nor the lock, hence the comparison.
func (c *call) commit(ctx context.Context, held opened, before state, after string) error {
	err := c.guard.Write(c.Path, !before.exists, func(f *os.File) error {
		now, err := readContent(ctx, f)
		if err != nil {
			return err
		}
		if now != before.content || !stillNamed(f, f.Name()) || before.exists && !stillNamed(held.File, f.Name()) {
			return errRaced
		}
		if err := overwrite(f, now, after); err != nil {
			return fmt.Errorf("%s: %w", quote(c.Path), err)
		}
		return nil
	})
	if before.exists && errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return errRaced
	}
	return err
}

// stillNamed guards against a write to a file that an editor has just replaced, which nobody would ever see.
func stillNamed(f *os.File, path string) bool {
	held, heldErr := f.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func diff(path string, before state, p plan) string {
	from, to := quote("a/"+strings.TrimPrefix(path, "/")), quote("b/"+strings.TrimPrefix(path, "/"))
	if !before.exists {
		from = "/dev/null"
	}
	var note string
	if p.binary { // Only the old side is left out: what a model writes is always shown.
		note = fmt.Sprintf("[replaces %d bytes of binary content]\n", len(before.content))
	}
	if p.from == p.to {
		return note + "--- " + from + "\n+++ " + to + "\n"
	}
	text := valid(udiff.Unified(from, to, p.from, p.to))
	if len(text) > maxDiffBytes {
		text = fmt.Sprintf("%s\n[the diff is cut here; %d more bytes are not shown]\n", clip(text, maxDiffBytes), len(text)-maxDiffBytes)
	}
	return note + text
}
