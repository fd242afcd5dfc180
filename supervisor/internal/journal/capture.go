package journal

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

// camera takes down the state of paths for one run.
type camera struct {
	store store
	// seen lets a file whose mode has made it unreadable keep the copy that it had.
	seen map[fileVersion]State
}

type fileVersion struct {
	inode          uint64
	size, modified int64
}

func (p Project) camera(run string) *camera {
	return &camera{store: store{Project: p, run: run}, seen: map[fileVersion]State{}}
}

// capture stores what lies at a path. With an error comes as much of the state as is known.
// Unless thorough is set, a file that is too large is not read for its hash.
func (c *camera) capture(path string, thorough bool) (State, error) {
	p, err := find(c.store.Root, path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	}
	var s State
	if err == nil {
		defer p.close()
		s.Mode = p.permissions()
		switch p.stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
			s, err = c.contents(p, thorough)
			s.Mode, s.Size = p.permissions(), p.stat.Size
		case unix.S_IFDIR:
			s.Mode |= fs.ModeDir
		case unix.S_IFIFO:
			s.Mode |= fs.ModeNamedPipe
		case unix.S_IFLNK:
			s.Mode = fs.ModeSymlink
			s.Target, err = p.target()
		case unix.S_IFSOCK:
			return State{}, nil // Its name is of no use without its listener.
		default:
			err = fmt.Errorf("%w: it is a device", errUnreadable)
		}
	}
	if s.Exists = true; err != nil {
		s.Unstored = err.Error()
	}
	return s, err
}

var errUnreadable = errors.New("it cannot be read")

// contents returns a state that has only a file's hash and the place of its copy.
func (c *camera) contents(p *place, thorough bool) (s State, err error) {
	file, err := p.open(0)
	if err != nil {
		if s, known := c.seen[p.version()]; known && errors.Is(err, fs.ErrPermission) {
			return s, nil
		}
		return s, fmt.Errorf("%w (%w)", errUnreadable, err)
	}
	defer file.Close()
	if p.stat.Size > c.store.Cap && !thorough {
		return s, c.store.tooLarge(p.stat.Size)
	}
	if s.SHA256, err = c.store.put(file, p.stat.Size); err == nil {
		c.seen[p.version()] = s
	}
	return s, err
}
