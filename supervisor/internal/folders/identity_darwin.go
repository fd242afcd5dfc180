package folders

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// lastingMark returns what sets a folder apart for good, or "" if its file system has no such thing.
// The text is part of the stored format: records are named after it.
func lastingMark(dir string) (string, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return "", err
	}
	// A copy can keep its birth time here, but APFS never reuses an inode number.
	if unix.ByteSliceToString(system.Fstypename[:]) != "apfs" {
		return "", nil
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return "", err
	}
	return fmt.Sprintf("apfs %d %d", stat.Ino, stat.Btim.Nano()), nil
}
