package secretscan

import "golang.org/x/sys/unix"

// stampAt stamps the entry name of the folder fd, or fd itself if name is empty. It follows no link.
// It refuses an encrypted folder, whose names change with the key's arrival while its ctime stays.
func stampAt(fd int, name string) (stamp, bool) {
	var st unix.Statx_t
	const needs = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_SIZE | unix.STATX_CTIME
	err := unix.Statx(fd, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, needs, &st)
	return stamp{int64(unix.Mkdev(st.Dev_major, st.Dev_minor)), int64(st.Ino), int64(st.Size), st.Ctime.Sec*1e9 + int64(st.Ctime.Nsec)},
		err == nil && st.Mask&needs == needs && st.Mode&unix.S_IFMT == unix.S_IFDIR && st.Attributes&unix.STATX_ATTR_ENCRYPTED == 0
}

// keepsCtimes reports whether this kernel's clock stamps every change to the folder.
// A server's clock or a cache may not, and an overlay's folder hides the ctimes of its lower layers.
func keepsCtimes(fd int) bool {
	var st unix.Statfs_t
	if unix.Fstatfs(fd, &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}

// programStamp tells this program from any other build, even one that has since taken its path.
func programStamp() (stamp, bool) {
	var st unix.Stat_t
	err := unix.Stat("/proc/self/exe", &st)
	return stamp{int64(st.Dev), int64(st.Ino), st.Size, st.Ctim.Nano()}, err == nil
}
