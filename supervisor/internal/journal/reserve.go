package journal

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// reserveSize is the room that is set aside for the trace and the journal of an undo on a full disk.
	reserveSize = 512 << 10
	// fullDisk is the free space below which a disk counts as full.
	fullDisk = 1 << 20
)

func (p Project) reserveFile() string { return filepath.Join(p.Dir, "reserve") }

// fillReserve may fail, since a run can do without.
func (p Project) fillReserve() {
	var stat unix.Stat_t
	if unix.Stat(p.reserveFile(), &stat) == nil && stat.Blocks*512 >= reserveSize || Free(p.Dir) < fullDisk+reserveSize {
		return
	}
	if file, err := os.OpenFile(p.reserveFile(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = allocate(file, reserveSize), file.Close()
	}
}

// UseReserve reports whether the disk of the project's records is full, and then gives up the room that was set aside.
func (p Project) UseReserve() bool {
	if Free(p.Dir) >= fullDisk {
		return false
	}
	_ = os.Remove(p.reserveFile()) // It may have been used already.
	return true
}

// Free returns how many bytes can still be written on a folder's disk. One that does not say counts as having room.
func Free(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 1 << 62
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}
