package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// state is what lies at a path, in a form that can be compared.
type state struct {
	// mode is as in stat, and zero for nothing.
	mode uint32
	// contents is a file's hash, or a link's text.
	contents string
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
	switch kind := p.Mode.Type(); {
	case !p.Exists:
		return state{}
	case kind == 0:
		return state{unix.S_IFREG | mode, p.SHA256}
	case kind == fs.ModeSymlink:
		return state{unix.S_IFLNK, p.Target}
	case kind == fs.ModeDir:
		return state{mode: unix.S_IFDIR | mode}
	case kind == fs.ModeNamedPipe:
		return state{mode: unix.S_IFIFO | mode}
	}
	return state{mode: unix.S_IFSOCK | mode}
}

func (r *restorer) observe(n *node) (state, error) {
	switch {
	case !n.exists():
		return state{}, nil
	case n.kind() == unix.S_IFLNK:
		text, err := readlink(n.fd, "")
		return state{unix.S_IFLNK, text}, err
	case n.kind() != unix.S_IFREG:
		return state{mode: n.st.Mode}, nil
	}
	f, err := r.read(n)
	if err != nil {
		return state{}, err
	}
	defer f.Close()
	hash, err := hashOf(f)
	return state{n.st.Mode, hash}, err
}

func hashOf(contents io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, contents)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// read opens a file or a folder, even one that its owner may not read.
func (r *restorer) read(n *node) (*os.File, error) {
	owed := len(r.debts)
	if err := r.borrow(n, unix.S_IRUSR); err != nil {
		return nil, err
	}
	f, err := os.Open(n.self())
	if err := r.settle(owed); err != nil {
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

// unchanged looks once more, just before n goes, since the user's programs take no turns.
func (n *node) unchanged() error {
	var st unix.Stat_t
	err := unix.Fstatat(n.dir, n.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	same := inodeOf(&st) == inodeOf(&n.st) && st.Mode == n.st.Mode && st.Size == n.st.Size && st.Mtim == n.st.Mtim
	if (err == nil) != n.exists() || !same || n.beingWritten() {
		return wire.ErrChanged
	}
	return nil
}

// beingWritten reports whether a process has the file open for writing, which is when the kernel
// gives no read lease. What it wrote from now on would be lost with the file.
func (n *node) beingWritten() bool {
	if !n.exists() || n.kind() != unix.S_IFREG {
		return false
	}
	fd, err := unix.Open(n.self(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	// A network file system gives the same answer for a lease that its server has not delegated.
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) != nil || slices.Contains(remoteFileSystems, uint32(fs.Type)) {
		return false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

var remoteFileSystems = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}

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

// make creates something in state s beside old, which it is to replace.
func (s state) make(old *node, name string, fill func(io.Writer) error) (err error) {
	switch s.kind() {
	case unix.S_IFREG:
		return s.makeFile(old, name, fill)
	case unix.S_IFLNK:
		return unix.Symlinkat(s.contents, old.dir, name)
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
	f, hash := os.NewFile(uintptr(fd), name), sha256.New()
	defer f.Close()
	if err := fill(io.MultiWriter(f, hash)); err != nil {
		return cause(err)
	}
	if hex.EncodeToString(hash.Sum(nil)) != s.contents {
		return errors.New("the contents to restore do not have the expected hash")
	}
	if old.exists() && old.kind() == unix.S_IFREG {
		copyAttributes(old, fd)
	}
	return errors.Join(unix.Fchmod(fd, s.permissions()), cause(f.Close()))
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

// cause drops a name that means nothing to the user.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
