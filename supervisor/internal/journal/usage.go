package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/supervisor/internal/flock"
)

var errTooLarge = errors.New("too large for the undo store")

var errDiskFull = errors.New("the disk was full")

func (s *store) tooLarge(size int64) error {
	return fmt.Errorf("%w: %d bytes do not fit under its cap of %d; `cordon trace prune` makes room, and --max-undo-store raises the cap",
		errTooLarge, size, s.limit)
}

func (s *store) addUnderCap(size int64, fill func(*os.File) (path string, err error)) error {
	if s.closed {
		return errDiskFull
	}
	if size > s.limit {
		return s.tooLarge(size)
	}
	if err := s.openUsage(); err != nil {
		return err
	}
	err := s.addReserved(size, fill)
	if errors.Is(err, errTooLarge) && s.room(size) >= size {
		err = s.addReserved(size, fill)
	}
	return err
}

// room returns how many more bytes fit, after trying to make room for some. It counts afresh
// before a first refusal: a kill, or a copy deleted by hand, leaves the count too high.
func (s *store) room(need int64) int64 {
	free := func() int64 {
		used, err := s.tally(func(used int64) int64 { return used })
		if err != nil {
			return 0
		}
		return s.limit - used
	}
	if s.closed {
		return 0
	}
	room := free()
	if room < need && need <= s.limit && !s.counted && s.usage != nil && s.forgetCount() == nil {
		room, s.counted = free(), true
	}
	if room < need && need <= s.limit {
		s.evict(need - room)
		room = free()
	}
	return room
}

func (s *store) openUsage() (err error) {
	if s.usage != nil {
		return nil
	}
	if err := os.MkdirAll(s.copies.storeDir(), 0o700); err != nil {
		return err
	}
	if s.folder, err = os.Open(s.copies.storeDir()); err != nil {
		return err
	}
	if s.usage, err = os.OpenFile(filepath.Join(s.copies.storeDir(), "usage"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return errors.Join(err, s.folder.Close())
	}
	return nil
}

// addReserved shares the folder's lock for as long as its bytes are in the count but not in the folder.
func (s *store) addReserved(size int64, fill func(*os.File) (string, error)) error {
	if err := flock.File(s.folder, unix.LOCK_SH); err != nil {
		return err
	}
	defer flock.File(s.folder, unix.LOCK_UN) //nolint:errcheck // we hold it
	fits := false
	used, err := s.tally(func(used int64) int64 {
		if fits = size == 0 || size <= s.limit-used; fits {
			return used + size
		}
		return used
	})
	switch {
	case err != nil:
		return err
	case !fits:
		return fmt.Errorf("%w (%s holds %d already)", s.tooLarge(size), filepath.Dir(s.copies.storeDir()), used)
	}
	if err = s.add(fill); err != nil {
		return errors.Join(err, s.count(-size))
	}
	return nil
}

// forgetCount waits for the copies under way, which a fresh count would miss.
func (s *store) forgetCount() error {
	if err := flock.File(s.folder, unix.LOCK_EX); err != nil {
		return err
	}
	defer flock.File(s.folder, unix.LOCK_UN) //nolint:errcheck // we hold it
	return s.usage.Truncate(0)
}

// count enters bytes that have come or gone without a look at the cap.
func (s *store) count(size int64) error {
	_, err := s.tally(func(used int64) int64 { return used + size })
	return err
}

// tally lets change alter the count of the store's bytes, and returns it. Processes lock it meanwhile.
func (s *store) tally(change func(used int64) int64) (int64, error) {
	if err := s.openUsage(); err != nil {
		return 0, err
	}
	if err := flock.File(s.usage, unix.LOCK_EX); err != nil {
		return 0, err
	}
	defer flock.File(s.usage, unix.LOCK_UN) //nolint:errcheck // we hold it
	used, err := s.used()
	if err != nil {
		return 0, err
	}
	used = max(change(used), 0)
	_, err = s.usage.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(used)), 0)
	return used, err
}

// used adds up the folders if there is no count.
func (s *store) used() (used int64, err error) {
	var count [8]byte
	if _, err = s.usage.ReadAt(count[:], 0); !errors.Is(err, io.EOF) {
		return int64(binary.BigEndian.Uint64(count[:])), err
	}
	err = s.copies.eachFile(func(_ string, stat *unix.Stat_t) error {
		used += taken(stat)
		return nil
	})
	return used, err
}

// eachFile visits every file of the store.
func (c Copies) eachFile(visit func(path string, stat *unix.Stat_t) error) error {
	for _, dir := range []string{c.storeDir(), c.keptDir()} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			var stat unix.Stat_t
			if path := filepath.Join(dir, entry.Name()); unix.Lstat(path, &stat) == nil {
				if err := visit(path, &stat); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
