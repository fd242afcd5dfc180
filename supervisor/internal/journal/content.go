package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// ErrNoCopy matches every error that means the store cannot supply a file's contents.
var ErrNoCopy = errors.New("the stored copy is missing")

// The folder's name carries the version of its layout.
func (p Project) storeDir() string { return filepath.Join(p.Dir, "store", "v1") }

func (p Project) object(hash string) string { return filepath.Join(p.storeDir(), hash) }

// Open returns the stored contents with a hash, after checking that they still have it.
func (p Project) Open(hash string) (*os.File, error) {
	if !validHash(hash) {
		return nil, fmt.Errorf("%w: %q is not a hash", ErrNoCopy, hash)
	}
	file, err := os.Open(p.object(hash))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCopy, err)
	}
	found, _, err := digest(file)
	if err == nil && found != hash {
		err = fmt.Errorf("%s is damaged", file.Name())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrNoCopy, err), file.Close())
	}
	return file, nil
}

// Content returns all that Open would.
func (p Project) Content(hash string) ([]byte, error) {
	file, err := p.Open(hash)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// digest leaves the file's offset alone, and stops at its present size, however fast it grows.
func digest(file *os.File) (hash string, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	sum := sha256.New()
	size, err = io.Copy(sum, io.NewSectionReader(file, 0, info.Size()))
	return hex.EncodeToString(sum.Sum(nil)), size, err
}
