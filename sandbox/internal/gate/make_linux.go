package gate

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// make creates something in state s beside old, which it is to replace.
func (s state) make(old *node, name string, fill func(io.Writer) error) (err error) {
	switch s.kind() {
	case unix.S_IFREG:
		return s.makeFile(old, name, fill)
	case unix.S_IFLNK:
		return unix.Symlinkat(s.Target, old.dir, name)
	case unix.S_IFDIR:
		err = unix.Mkdirat(old.dir, name, 0o700)
	default:
		err = unix.Mknodat(old.dir, name, s.kind(), 0)
	}
	if err != nil {
		return err
	}
	// A mode set by name would follow a link that has taken its place.
	fd, err := unix.Openat(old.dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod(selfPath(fd), s.permissions())
}

func (s state) makeFile(old *node, name string, fill func(io.Writer) error) error {
	fd, err := unix.Openat(old.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f, hash := &holeWriter{File: os.NewFile(uintptr(fd), name), holes: s.Sparse}, sha256.New()
	defer f.Close()
	if err := fill(io.MultiWriter(f, hash)); err != nil {
		return cause(err)
	}
	if s.SHA256 == "" && f.size != s.Size || s.SHA256 != "" && hex.EncodeToString(hash.Sum(nil)) != s.SHA256 {
		return errors.New("the contents to restore do not have the expected hash or size")
	}
	if old.exists() && old.kind() == unix.S_IFREG {
		copyAttributes(old, fd)
	}
	return errors.Join(cause(f.Truncate(f.size)), s.finish(fd), cause(f.Close()))
}

// finish gives a file its mode and its time.
func (s state) finish(fd int) error {
	modified := unix.Timespec{Nsec: unix.UTIME_NOW}
	if s.Modified != 0 {
		modified = unix.NsecToTimespec(s.Modified)
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}
	return errors.Join(unix.Chmod(selfPath(fd), s.permissions()), unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH))
}

// holeWriter leaves a hole for each block of zeros, if holes is set.
type holeWriter struct {
	*os.File
	holes bool
	size  int64
}

var zeros [4096]byte

func (w *holeWriter) Write(data []byte) (int, error) {
	piece := len(data) + 1
	if w.holes {
		piece = len(zeros)
	}
	for block := range slices.Chunk(data, piece) {
		if !w.holes || !bytes.Equal(block, zeros[:len(block)]) {
			if _, err := w.WriteAt(block, w.size); err != nil {
				return 0, err
			}
		}
		w.size += int64(len(block))
	}
	return len(data), nil
}

// copyAttributes keeps the group and the extended attributes, as far as the user may set them.
func copyAttributes(from *node, fd int) {
	const most = 64 << 10 // the kernel's bound on the list, and on one value
	_ = unix.Fchown(fd, -1, int(from.st.Gid))
	buf := make([]byte, most)
	size, _ := unix.Listxattr(from.self(), buf)
	for name := range strings.SplitSeq(string(buf[:max(size, 0)]), "\x00") {
		if size, err := unix.Getxattr(from.self(), name, buf); err == nil {
			_ = unix.Fsetxattr(fd, name, buf[:size], 0)
		}
	}
}

// moveBack puts a kept file in n's place, and reports whether it has.
func (r *restorer) moveBack(kept string, n *node, to state) bool {
	if kept == "" || r.list.kept < 0 || strings.Contains(kept, "/") || n.exists() && n.kind() == unix.S_IFDIR {
		return false
	}
	var st unix.Stat_t
	fd, err := r.open(r.list.kept, kept, unix.O_NOFOLLOW)
	if err != nil || unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Nlink != 1 || st.Size != to.Size {
		return false
	}
	var flags uint
	if !n.exists() {
		flags = unix.RENAME_NOREPLACE
	}
	return to.finish(fd) == nil && n.unchanged() == nil && r.renameKept(n, kept, true, flags) == nil
}
