package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// capturer reads the state of paths, and stores their contents, for one run.
type capturer struct {
	root  string
	store store
	// seen holds the copies that the run has made. A file that its mode has made unreadable keeps
	// the one that it had, and a file with two names is kept once. shared marks such a kept file.
	seen   map[fileVersion]State
	shared map[string]bool
}

type fileVersion struct {
	inode          uint64
	size, modified int64
}

func (p Project) capturer(run string) *capturer {
	return &capturer{root: p.Root, store: store{copies: p.Copies(), limit: p.Cap, run: run}, seen: map[fileVersion]State{}, shared: map[string]bool{}}
}

// capture returns what lies at a path, and leaves a regular file to contents. With an error comes as much of the state as is known.
func (c *capturer) capture(path string, contents func(*place) (State, error)) (State, error) {
	p, err := find(c.root, path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	}
	var s State
	if err == nil {
		defer p.close()
		s.Mode = p.permissions()
		switch p.stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
			s, err = contents(p)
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

// captureAll stores what it can, for when it is too late to refuse. The state carries the error.
func (c *capturer) captureAll(path string) State {
	s, _ := c.capture(path, func(p *place) (State, error) { return c.storeCopy(p, true) })
	return s
}

var errUnreadable = errors.New("it cannot be read")

// read lets use fill in the hash and the copy of a regular file. The state describes the file that was opened.
func (c *capturer) read(p *place, use func(*os.File, *State) error) (State, error) {
	file, err := p.open(0)
	if err != nil {
		s := p.fileState()
		if known, ok := c.seen[p.version()]; ok && errors.Is(err, fs.ErrPermission) {
			return c.sameCopy(s, known), nil
		}
		return s, fmt.Errorf("%w (%w)", errUnreadable, err)
	}
	defer file.Close()
	err = unix.Fstat(int(file.Fd()), &p.stat)
	s := p.fileState()
	if err != nil || p.stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return s, fmt.Errorf("%w: it was replaced meanwhile", errUnreadable)
	}
	err = use(file, &s)
	return s, err
}

// sameCopy gives s the copy that another state has.
func (c *capturer) sameCopy(s, other State) State {
	s.SHA256, s.kept, s.bundle, s.offset = other.SHA256, other.kept, other.bundle, other.offset
	c.shared[s.kept] = true
	return s
}

// storeCopy stores a file by its hash. Unless thorough is set, one that is too large is not read for that.
func (c *capturer) storeCopy(p *place, thorough bool) (State, error) {
	return c.read(p, func(file *os.File, s *State) (err error) {
		if s.Size > c.store.limit && !thorough {
			return c.store.tooLarge(s.Size)
		}
		if s.SHA256, err = c.store.put(file, &p.stat); err == nil {
			c.seen[p.version()] = *s
		}
		return err
	})
}

// keepCopy copies a file to the kept ones.
func (c *capturer) keepCopy(p *place) (State, error) {
	return c.read(p, func(file *os.File, s *State) (err error) {
		if twin, ok := c.seen[p.version()]; ok {
			if hash, _, _ := digest(file); hash == twin.SHA256 {
				*s = c.sameCopy(*s, twin)
				return nil
			}
		}
		if s.Size > c.store.limit {
			return c.store.tooLarge(s.Size)
		}
		if s.kept, s.SHA256, err = c.store.keep(file, &p.stat); err == nil {
			c.seen[p.version()] = *s
		}
		return err
	})
}

func (c *capturer) hashOnly(p *place) (State, error) {
	return c.read(p, func(file *os.File, s *State) (err error) {
		s.SHA256, _, err = digest(file)
		return err
	})
}

// forget removes the kept file of a state, which nothing needs.
func (c *capturer) forget(s State) {
	c.store.drop(s.kept)
	delete(c.seen, fileVersion{s.inode, s.Size, s.Modified})
}
