package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// smallFile is the size up to which a file is read once, into memory. A reflink would save little.
const smallFile = 16 << 10

// store is one run's access to the contents that all runs of a project share.
type store struct {
	copies Copies
	// limit bounds its bytes.
	limit int64
	run   string
	// usage is the open file that counts the store's bytes, and folder holds it. Both are nil before the first copy.
	usage, folder *os.File
	// counted is set once this run has checked that count against the folder.
	counted bool
	// closed keeps everything out, for the sake of a full disk.
	closed bool
}

// put stores a file's contents unless they are there. It returns their hash, if known, even with an error.
func (s *store) put(file *os.File, stat *unix.Stat_t) (hash string, err error) {
	var small []byte
	size := stat.Size
	if size <= smallFile {
		small = make([]byte, size)
		n, err := file.ReadAt(small, 0)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		sum := sha256.Sum256(small[:n])
		small, hash, size = small[:n], hex.EncodeToString(sum[:]), int64(n)
	} else if hash, size, err = digest(file); err != nil {
		return "", err
	}
	if s.holds(hash, size) {
		return hash, nil
	}
	err = s.addUnderCap(taken(stat), func(to *os.File) (string, error) {
		if small != nil {
			_, err := to.Write(small)
			return s.copies.object(hash), err
		}
		copied, err := copyLarge(to, file, stat)
		hash = cmp.Or(copied, hash)
		return s.copies.object(hash), err
	})
	return hash, err
}

// holds checks the size, since a power cut can leave a copy short.
func (s *store) holds(hash string, size int64) bool {
	var stat unix.Stat_t
	return unix.Stat(s.copies.object(hash), &stat) == nil && stat.Size == size
}

// add moves a copy to the path that fill returns, and only when it is whole.
func (s *store) add(fill func(*os.File) (path string, err error)) error {
	fd, err := unix.Open(s.partial(), unix.O_RDWR|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return &os.PathError{Op: "create", Path: s.partial(), Err: err}
	}
	file := os.NewFile(uintptr(fd), s.partial())
	path, err := fill(file)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = unix.Rename(s.partial(), path)
	}
	if err != nil {
		_ = os.Remove(s.partial())
	}
	return err
}

func (s *store) partial() string { return filepath.Join(s.copies.storeDir(), "partial-"+s.run) }

// copyLarge hashes the copy, since the file may have changed after it was first read.
func copyLarge(to, from *os.File, stat *unix.Stat_t) (hash string, err error) {
	if reflink(to, from) != nil {
		if err := copyData(to, from, stat); err != nil {
			return "", err
		}
	}
	hash, _, err = digest(to)
	return hash, err
}

// copyData leaves a hole where the file has one.
func copyData(to, from *os.File, stat *unix.Stat_t) error {
	if !sparse(stat) {
		_, err := io.Copy(to, io.LimitReader(from, stat.Size))
		return err
	}
	for end := int64(0); end < stat.Size; {
		start, err := from.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break // The rest is a hole.
		}
		if err == nil {
			end, err = from.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			_, err = io.Copy(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start))
		}
		if err != nil {
			return err
		}
	}
	return to.Truncate(stat.Size)
}

func (s *store) close() {
	if s.usage != nil {
		_, _ = s.usage.Close(), s.folder.Close()
	}
}
