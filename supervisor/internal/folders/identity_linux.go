package folders

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	zfsMagic = 0x2fc12fc1
	// handleForIdentity is AT_HANDLE_FID, which asks for a handle that need not open the file.
	handleForIdentity = 0x200
	// overlayHandle is OVL_FILEID_V1.
	overlayHandle = 0xf8
)

// lastingMark returns what sets a folder apart for good, or "" if its file system has no such thing.
// The text is part of the stored format: records are named after it.
func lastingMark(dir string) (string, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return "", err
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfsMagic:
		return birthMark(dir), nil
	case unix.OVERLAYFS_SUPER_MAGIC:
		return overlayMark(dir), nil
	}
	// FAT, FUSE and network file systems make up inode numbers, or let a copy set its birth time.
	return "", nil
}

// birthMark adds to the inode, which is reused, its birth time and a handle, which holds its generation.
func birthMark(dir string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return ""
	}
	var born unix.StatxTimestamp
	if stat.Mask&unix.STATX_BTIME != 0 {
		born = stat.Btime
	}
	var handle []byte
	if h, _, err := unix.NameToHandleAt(unix.AT_FDCWD, dir, 0); err == nil {
		handle = h.Bytes()
	} else if born.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("inode %d %d.%09d %x", stat.Ino, born.Sec, born.Nsec, handle)
}

// overlayMark allows for the first write to a folder of an image, which copies it up with a new birth time.
func overlayMark(dir string) string {
	if h, _, err := unix.NameToHandleAt(unix.AT_FDCWD, dir, handleForIdentity); err == nil && h.Type() == overlayHandle {
		return fmt.Sprintf("overlay %x", h.Bytes())
	}
	// Before Linux 6.6 there is no such handle. This change of nothing has the folder copied up now;
	// where it fails, no write will copy it later.
	_ = unix.Chown(dir, -1, -1)
	return birthMark(dir)
}
