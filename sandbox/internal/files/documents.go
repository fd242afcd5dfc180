package files

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

const maxDocuments = 250_000

var errLargeDocument = fmt.Errorf("larger than %d MiB", wire.MaxDocument>>20)

// documentList is one listing of documents.
type documentList struct {
	walker
	found wire.Documents
}

func (c *call) listDocuments(ctx context.Context) (string, error) {
	s := documentList{walker: walker{call: c}}
	if err := s.fill(ctx); err != nil {
		return "", err
	}
	s.found.Ignored += s.ignored
	if s.unreadable > 0 {
		s.found.Files = append(s.found.Files, wire.Document{Path: s.found.Root, Problem: count(s.unreadable, "folder") + " in it could not be read"})
	}
	text, err := json.Marshal(s.found)
	if len(s.found.Files) > maxDocuments || len(text) > c.MaxBytes {
		return "", fmt.Errorf("%s holds too many files (the limit is %d); name smaller folders", quote(c.Path), maxDocuments)
	}
	return string(text), err
}

func (s *documentList) fill(ctx context.Context) error {
	start, err := s.open(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		s.found = wire.Documents{Root: s.relative(filepath.Clean(resolve(s.workspace, s.Path))), Missing: true}
		return nil
	} else if err != nil {
		return err
	}
	defer start.Close()
	s.found.Root = s.relative(start.real)
	switch {
	case s.ignoredOutright(start):
		s.found.Ignored++
	case start.info.IsDir():
		s.visit = s.add
		return s.walk(ctx, start)
	default:
		s.hash(start.real, start.File)
	}
	return nil
}

// ignoredOutright differs from the other tools, which open an ignored path that is named.
func (s *documentList) ignoredOutright(start opened) bool {
	if strings.Contains(start.real+"/", "/.git/") {
		return true
	}
	if start.info.IsDir() {
		return s.inherited(start.real).off
	}
	parent := filepath.Dir(start.real)
	ig := s.inherited(parent)
	if dir, err := s.open(parent); err == nil {
		ig = s.enter(ig, int(dir.Fd()), parent)
		_ = dir.Close()
	}
	return ig.off || ig.hides(names(start.real), false)
}

func (s *documentList) add(e entry) bool {
	if !e.kind.IsRegular() {
		return true
	}
	var st unix.Stat_t
	switch fd, err := s.openListed(e.dir, e, &st); {
	case errors.Is(err, errSecret):
		s.found.Secrets++
	case err != nil:
		s.skip(e.abs, err)
	default:
		f := os.NewFile(uintptr(fd), e.abs)
		s.hash(e.abs, f)
		_ = f.Close()
	}
	return len(s.found.Files) <= maxDocuments
}

func (s *documentList) hash(abs string, f *os.File) {
	data, err := readWhole(f)
	if err == nil && !utf8.ValidString(abs) {
		err = errors.New("its name is not UTF-8")
	}
	if err != nil {
		s.skip(abs, err)
		return
	}
	sum := sha256.Sum256(data)
	s.found.Files = append(s.found.Files, wire.Document{Path: s.relative(abs), SHA256: hex.EncodeToString(sum[:])})
}

func (s *documentList) skip(abs string, err error) {
	s.found.Files = append(s.found.Files, wire.Document{Path: s.relative(abs), Problem: err.Error()})
}

func (c *call) relative(abs string) string {
	if abs == c.workspace {
		return "."
	}
	return strings.TrimPrefix(abs, c.workspace+"/")
}

func (c *call) readDocument() (string, error) {
	f, err := c.openFile(c.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	// A link put here since the listing could lead to an ignored file.
	if c.relative(f.real) != c.Path {
		return "", errors.New("it lies behind a link")
	}
	data, err := readWhole(f.File)
	return base64.StdEncoding.EncodeToString(data), err
}

func readWhole(f *os.File) ([]byte, error) {
	if info, err := f.Stat(); err == nil && info.Size() > wire.MaxDocument {
		return nil, errLargeDocument
	}
	return io.ReadAll(io.LimitReader(f, wire.MaxDocument))
}
