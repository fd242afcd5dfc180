package gate

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// remoteFileSystems refuse a lease that their server has not delegated, as if the file were open.
var remoteFileSystems = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}

// inUse finds out whether any process has a regular file open, by asking for a lease: the kernel refuses
// F_RDLCK while it is open for writing, and F_WRLCK while it is open at all. Only its owner gets an answer.
func inUse(path string, lease int) (open, known bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, lease); !errors.Is(err, unix.EAGAIN) {
		return false, err == nil
	}
	var fs unix.Statfs_t
	known = unix.Fstatfs(fd, &fs) == nil && !slices.Contains(remoteFileSystems, uint32(fs.Type))
	return known, known
}
