package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder without needing the right to list it.
const searchOnly = unix.O_PATH

func reflink(to, from *os.File) error { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) }

func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
