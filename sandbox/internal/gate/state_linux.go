package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// state is a path's state, with its mode as in stat. That is zero for nothing.
type state struct {
	wire.PathState
	mode uint32
}

func (s state) exists() bool        { return s.mode != 0 }
func (s state) kind() uint32        { return s.mode & unix.S_IFMT }
func (s state) permissions() uint32 { return s.mode &^ unix.S_IFMT }

func stateOf(p wire.PathState) state {
	mode := uint32(p.Mode.Perm())
	for bit, value := range map[fs.FileMode]uint32{fs.ModeSetuid: unix.S_ISUID, fs.ModeSetgid: unix.S_ISGID, fs.ModeSticky: unix.S_ISVTX} {
		if p.Mode&bit != 0 {
			mode |= value
		}
	}
	kind, known := map[fs.FileMode]uint32{
		0: unix.S_IFREG, fs.ModeSymlink: unix.S_IFLNK, fs.ModeDir: unix.S_IFDIR, fs.ModeNamedPipe: unix.S_IFIFO,
	}[p.Mode.Type()]
	switch {
	case !p.Exists:
		return state{}
	case kind == unix.S_IFLNK:
		mode = 0o777
	case !known:
		kind = unix.S_IFSOCK
	}
	return state{p, kind | mode}
}

// sameContents ignores permissions. A file without a hash is known by its size and time.
func (s state) sameContents(other state) bool {
	if s.kind() == unix.S_IFREG && (s.SHA256 == "" || other.SHA256 == "") {
		return other.kind() == unix.S_IFREG && s.Size == other.Size && s.Modified == other.Modified
	}
	return s.kind() == other.kind() && s.SHA256 == other.SHA256 && s.Target == other.Target
}

func (s state) same(other state) bool { return s.mode == other.mode && s.sameContents(other) }

// observe reads a file only if hashed is set.
func (r *restorer) observe(n *node, hashed bool) (s state, err error) {
	if !n.exists() {
		return s, nil
	}
	s.mode, s.Size, s.Modified = n.st.Mode, n.st.Size, n.st.Mtim.Nano()
	if n.kind() == unix.S_IFLNK {
		s.Target, err = readlink(n.fd, "")
	}
	if n.kind() != unix.S_IFREG || !hashed {
		return s, err
	}
	f, err := r.read(n)
	if err != nil {
		return s, err
	}
	defer f.Close()
	s.SHA256, err = hashOf(f)
	return s, err
}

func hashOf(contents io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, contents)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// read opens a file or a folder, even one that its owner may not read.
func (r *restorer) read(n *node) (*os.File, error) {
	earlier := len(r.cleanups)
	if err := r.addPermission(n, unix.S_IRUSR); err != nil {
		return nil, err
	}
	f, err := os.Open(n.self())
	if err := r.runCleanups(earlier); err != nil {
		f.Close()
		return nil, err
	}
	return f, cause(err)
}

func (r *restorer) mustBeEmpty(n *node) error {
	if !n.exists() || n.kind() != unix.S_IFDIR {
		return nil
	}
	f, err := r.read(n)
	if err != nil {
		return err
	}
	defer f.Close()
	switch _, err := f.Readdirnames(1); {
	case err == nil:
		return wire.ErrNotEmpty
	case !errors.Is(err, io.EOF):
		return cause(err)
	}
	return nil
}

// unchanged looks once more, just before n goes, since the user's programs do not take the lock.
func (n *node) unchanged() error {
	var st unix.Stat_t
	err := unix.Fstatat(n.dir, n.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	same := inodeOf(&st) == inodeOf(&n.st) && st.Mode == n.st.Mode && st.Size == n.st.Size && st.Mtim == n.st.Mtim
	if (err == nil) != n.exists() || !same || n.beingWritten() {
		return wire.ErrChanged
	}
	return nil
}

// beingWritten reports whether a process has the file open for writing. What it wrote from now on would be lost.
func (n *node) beingWritten() (open bool) {
	if n.exists() && n.kind() == unix.S_IFREG {
		open, _ = inUse(n.self(), unix.F_RDLCK)
	}
	return open
}

func (n *node) remove() error {
	switch {
	case !n.exists():
		return nil
	case n.kind() == unix.S_IFDIR:
		err := unix.Unlinkat(n.dir, n.name, unix.AT_REMOVEDIR)
		if errors.Is(err, unix.ENOTEMPTY) {
			return wire.ErrNotEmpty
		}
		return err
	}
	return unix.Unlinkat(n.dir, n.name, 0)
}

// cause drops a name that means nothing to the user.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
