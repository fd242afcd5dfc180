// Package flock holds advisory locks between processes, on folders and on files that stay open.
// A lock ends with its process.
package flock

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// File locks or unlocks an open file or folder. How is as in flock(2).
func File(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Folder holds a lock on a folder until unlock.
func Folder(path string, how int) (unlock func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := File(dir, how); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), dir.Close())
	}
	// Closing is not enough while a child that is being started has a copy of the descriptor.
	return func() { _, _ = File(dir, unix.LOCK_UN), dir.Close() }, nil
}
