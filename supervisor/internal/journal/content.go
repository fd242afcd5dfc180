package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
)

// ErrNoCopy matches every error that means the store cannot supply a file's contents.
var ErrNoCopy = errors.New("the stored copy is missing")

// The folder's name carries the version of its layout.
func (p Project) storeDir() string { return filepath.Join(p.Dir, "store", "v1") }

func (p Project) object(hash string) string { return filepath.Join(p.storeDir(), hash) }

// Open returns the stored contents of a file, after checking that they still have its hash.
func (p Project) Open(s State) (io.ReadCloser, error) {
	holder := cmp.Or(s.bundle, s.SHA256)
	if !validHash(holder) {
		return nil, fmt.Errorf("%w: %q is not a hash", ErrNoCopy, holder)
	}
	file, err := os.Open(p.object(s.object()))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCopy, err)
	}
	if s.bundle == "" { // The file may have grown between the look at its size and the copy.
		s.offset, s.Size = 0, math.MaxInt64
	}
	found, _, err := digestOf(io.NewSectionReader(file, s.offset, s.Size))
	if err == nil && found != s.SHA256 {
		err = fmt.Errorf("%s is damaged", file.Name())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrNoCopy, err), file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, s.offset, s.Size), file}, nil
}

// object names the file of the store that holds the copy.
func (s State) object() string {
	if s.bundle != "" {
		return s.bundle + bundleSuffix
	}
	return s.SHA256
}

// digest leaves the file's offset alone, and stops at its present size, however fast it grows.
func digest(file *os.File) (hash string, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	return digestOf(io.NewSectionReader(file, 0, info.Size()))
}

func digestOf(contents io.Reader) (hash string, size int64, err error) {
	sum := sha256.New()
	size, err = io.Copy(sum, contents)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}
