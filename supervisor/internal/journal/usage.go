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

// addUnderCap counts afresh before a first refusal: a kill, or a copy deleted by hand, leaves the count too high.
func (s *store) addUnderCap(size int64, fill func(*os.File) (string, error)) (string, error) {
	if size > s.Cap {
		return "", s.tooLarge(size)
	}
	if err := s.openUsage(); err != nil {
		return "", err
	}
	hash, err := s.addReserved(size, fill)
	if !errors.Is(err, errTooLarge) || s.counted {
		return hash, err
	}
	s.counted = true
	if err := s.forgetCount(); err != nil {
		return "", err
	}
	return s.addReserved(size, fill)
}

func (s *store) openUsage() (err error) {
	if err := os.MkdirAll(s.storeDir(), 0o700); err != nil || s.usage != nil {
		return err
	}
	if s.folder, err = os.Open(s.storeDir()); err != nil {
		return err
	}
	if s.usage, err = os.OpenFile(filepath.Join(s.storeDir(), "usage"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return errors.Join(err, s.folder.Close())
	}
	return nil
}

// addReserved shares the folder's lock for as long as its bytes are in the count but not in the folder.
func (s *store) addReserved(size int64, fill func(*os.File) (string, error)) (string, error) {
	if err := flock(s.folder, unix.LOCK_SH); err != nil {
		return "", err
	}
	defer flock(s.folder, unix.LOCK_UN) //nolint:errcheck // we hold it
	if err := s.reserve(size); err != nil {
		return "", err
	}
	hash, err := s.add(fill)
	if err != nil {
		return "", errors.Join(err, s.reserve(-size))
	}
	return hash, nil
}

// forgetCount waits for the copies under way, which a fresh count would miss.
func (s *store) forgetCount() error {
	if err := flock(s.folder, unix.LOCK_EX); err != nil {
		return err
	}
	defer flock(s.folder, unix.LOCK_UN) //nolint:errcheck // we hold it
	return s.usage.Truncate(0)
}

// reserve counts bytes against the cap before they are written. Processes take turns through a lock on the count.
func (s *store) reserve(size int64) error {
	if err := flock(s.usage, unix.LOCK_EX); err != nil {
		return err
	}
	defer flock(s.usage, unix.LOCK_UN) //nolint:errcheck // we hold it
	used, err := s.used()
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

// used adds up the folder if there is no count.
func (s *store) used() (used int64, err error) {
	var count [8]byte
	if _, err = s.usage.ReadAt(count[:], 0); !errors.Is(err, io.EOF) {
		return int64(binary.BigEndian.Uint64(count[:])), err
	}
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
