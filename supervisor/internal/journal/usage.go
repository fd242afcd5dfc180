package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

var errTooLarge = errors.New("too large for the undo store")

func (s *store) tooLarge(size int64) error {
	return fmt.Errorf("%w: %d bytes do not fit under its cap of %d (--max-undo-store)", errTooLarge, size, s.Cap)
}

// reserve counts bytes against the cap before they are written. Processes take turns through a lock on the count.
func (s *store) reserve(size int64) (err error) {
	if size > s.Cap {
		return s.tooLarge(size)
	}
	if err := os.MkdirAll(s.storeDir(), 0o700); err != nil {
		return err
	}
	if s.usage == nil {
		if s.usage, err = os.OpenFile(filepath.Join(s.storeDir(), "usage"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	if err := flock(s.usage, unix.LOCK_EX); err != nil {
		return err
	}
	defer flock(s.usage, unix.LOCK_UN) //nolint:errcheck // we hold it
	used, err := s.used(size)
	if err != nil {
		return err
	}
	fits := size <= 0 || used+size <= s.Cap
	if fits {
		used = max(used+size, 0)
	}
	if _, err = s.usage.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(used)), 0); err == nil && !fits {
		err = fmt.Errorf("%w, as %s holds %d already", s.tooLarge(size), s.storeDir(), used)
	}
	return err
}

// used counts afresh before a first refusal: a kill, or a copy deleted by hand, leaves the count too high.
func (s *store) used(wanted int64) (used int64, err error) {
	var count [8]byte
	_, err = s.usage.ReadAt(count[:], 0)
	used = int64(binary.BigEndian.Uint64(count[:]))
	if err == nil && (used+wanted <= s.Cap || s.counted) || err != nil && !errors.Is(err, io.EOF) {
		return used, err
	}
	s.counted, used = err == nil, 0
	entries, err := os.ReadDir(s.storeDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != "usage" {
			used += info.Size()
		}
	}
	return used, err
}

func flock(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
