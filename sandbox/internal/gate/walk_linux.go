package gate

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// walk visits all that lies beneath the folder name of dir, whose path is
// given, and follows no link. It stops at the first error other than fs.SkipDir.
func walk(dir int, name, path string, visit func(path string, st *unix.Stat_t) error) error {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range names {
		var st unix.Stat_t
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil {
			err = visit(join(path, name), &st)
		}
		if err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = walk(fd, name, join(path, name), visit)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}
