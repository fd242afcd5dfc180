package journal

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

// place is a name in an open folder, and what was found there.
type place struct {
	dir  int
	name string
	stat unix.Stat_t
}

// find follows no link below root, so nothing outside is read. What lies behind one is fs.ErrNotExist.
func find(root, path string) (*place, error) {
	dir, err := folderOf(root, path)
	if err == nil {
		p := &place{dir: dir, name: path[strings.LastIndexByte(path, '/')+1:]}
		if err = p.look(); err == nil {
			return p, nil
		}
		p.close()
	}
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENAMETOOLONG) {
		err = fs.ErrNotExist
	}
	return nil, err
}

// folderOf opens the folder that holds path.
func folderOf(root, path string) (dir int, err error) {
	const flags = searchOnly | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	if rest, absolute := strings.CutPrefix(path, "/"); absolute {
		root, path = "/", rest
	}
	dir, err = unix.Open(root, flags, 0)
	parts := strings.Split(path, "/")
	for _, part := range parts[:len(parts)-1] {
		if err != nil {
			break
		}
		parent := dir
		dir, err = unix.Openat(parent, part, flags, 0)
		_ = unix.Close(parent)
	}
	return dir, err
}

func (p *place) look() error { return unix.Fstatat(p.dir, p.name, &p.stat, unix.AT_SYMLINK_NOFOLLOW) }

func (p *place) version() fileVersion {
	return fileVersion{p.stat.Ino, p.stat.Size, p.stat.Mtim.Nano()}
}

// fileState is all of a regular file's state but its contents.
func (p *place) fileState() State {
	return State{inode: p.stat.Ino, PathState: sandbox.PathState{
		Exists: true, Mode: p.permissions(), Size: p.stat.Size, Modified: p.stat.Mtim.Nano(), Sparse: sparse(&p.stat),
	}}
}

func (p *place) close() { _ = unix.Close(p.dir) }

// openFD does not block, should a FIFO have taken the name meanwhile.
func (p *place) openFD(flags int) (int, error) {
	return unix.Openat(p.dir, p.name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
}

func (p *place) open(flags int) (*os.File, error) {
	fd, err := p.openFD(flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.name), nil
}

func (p *place) target() (string, error) {
	text := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(p.dir, p.name, text)
	return string(text[:max(n, 0)]), err
}

func (p *place) permissions() fs.FileMode {
	mode := fs.FileMode(p.stat.Mode) & fs.ModePerm
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if p.stat.Mode&(unix.S_ISVTX<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// below lists all that a folder holds at any depth, each name with a slash in front. Anything else holds nothing.
func below(root, path string) (names []string, err error) {
	p, err := find(root, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer p.close()
	if p.stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = p.walk("", &names)
	}
	return names, err
}

func (p *place) walk(prefix string, names *[]string) error {
	dir, err := p.open(unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	for _, entry := range entries {
		path := prefix + "/" + entry.Name()
		if *names = append(*names, path); entry.IsDir() && err == nil {
			err = (&place{dir: int(dir.Fd()), name: entry.Name()}).walk(path, names)
		}
	}
	return err
}
