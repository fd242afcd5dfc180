package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// restorer changes one path, under the lock.
type restorer struct {
	resolver
	// cleanups lists what must be put right before the lock is released.
	cleanups []cleanup
	op       *wire.Restore
}

// Restore puts a path into a state, if it still has the expected one. fill
// writes a file's contents. The caller stands for the user, so ask rules do not
// stop it, and it may change a secret whose hash it knows.
func (a *Actor) Restore(op *wire.Restore, fill func(io.Writer) error) error {
	a.Approved, a.restoring = true, true
	name := op.Path
	if !path.IsAbs(name) {
		name = path.Join(a.setup.Workspace, name)
	}
	return a.withLockAndSync(func() error {
		r := restorer{resolver: resolver{Actor: a}, op: op}
		defer r.release()
		if err := r.recoverCleanups(); err != nil {
			return err
		}
		err := r.restore(name, stateOf(op.From), stateOf(op.To), fill)
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			err = wire.ErrNoSpace
		}
		return cmp.Or(err, r.runCleanups(0))
	})
}

func (r *restorer) restore(name string, from, to state, fill func(io.Writer) error) error {
	dir, n, err := r.descend(name)
	if errors.Is(err, wire.ErrChanged) && !to.exists() {
		return nil // it went with its folder
	}
	if err != nil {
		return err
	}
	if err := r.judgeRestore(n, to); err != nil {
		return err
	}
	switch now, err := r.observe(n, from.SHA256 != "" || to.SHA256 != ""); {
	case err != nil, now.same(to) && (to.Modified == 0 || to.Modified == now.Modified):
		return err
	case !now.same(from):
		return wire.ErrChanged
	case now.sameContents(to) && to.Modified != 0:
		return r.alter("restore", n, func() error { return to.finish(n.fd) })
	}
	if from.sameContents(to) {
		return r.alter("restore", n, func() error { return unix.Chmod(n.self(), to.permissions()) })
	}
	if dir == nil {
		return r.refuse("outside", "restore", name, "replacing it needs its folder; open that with --allow-write")
	}
	if err := r.mustBeEmpty(n); err != nil {
		return err
	}
	if err := r.addPermission(dir, unix.S_IWUSR); err != nil {
		return err
	}
	if !to.exists() && !r.op.RemoveFirst && r.moveAside(n) {
		return nil
	}
	return r.apply("restore", []string{name}, func() error {
		if to.exists() && !r.op.RemoveFirst {
			return r.replace(n, to, fill)
		}
		if err := n.unchanged(); err != nil {
			return err
		}
		if err := n.remove(); err != nil || !to.exists() {
			return err
		}
		r.free(n)
		return r.replace(&node{dir: n.dir, name: n.name, fd: -1, path: n.path}, to, fill)
	})
}

// free lets go of a file that has been removed, so that its space can be used.
func (r *restorer) free(n *node) {
	if i := slices.Index(r.held, n.fd); i >= 0 {
		r.held = slices.Delete(r.held, i, i+1)
		unix.Close(n.fd)
	}
}

// descend finds a path and its folder through no link at all, since a link
// would lead to a file other than the one meant. The root of an area has no folder.
func (r *restorer) descend(name string) (dir, n *node, err error) {
	in, err := r.judge("restore", target{path: name, kind: unix.S_IFDIR, exists: true}, alters)
	if err != nil {
		return nil, nil, err
	}
	if n, err = r.find(in.root); err != nil {
		return nil, nil, err
	}
	if n.path != in.root {
		return nil, nil, wire.ErrChanged
	}
	for element := range strings.FieldsFuncSeq(name[len(in.root):], func(c rune) bool { return c == '/' }) {
		if dir = n; !dir.exists() || dir.kind() != unix.S_IFDIR {
			return nil, nil, wire.ErrChanged
		}
		if err := r.addPermission(dir, unix.S_IXUSR); err != nil {
			return nil, nil, err
		}
		if n, err = r.child(dir, element, false); err != nil {
			return nil, nil, err
		}
	}
	return dir, n, nil
}

// judgeRestore judges the calls by which a command would get the same result.
func (r *restorer) judgeRestore(n *node, to state) (err error) {
	stays := n.exists() && n.kind() == to.kind()
	if n.exists() && !stays {
		if _, err = r.judge("restore", n.target(0), removes); err != nil {
			return err
		}
	}
	arrival := target{path: n.path, kind: to.kind(), exists: stays}
	switch {
	case to.kind() == unix.S_IFLNK:
		_, err = r.judge("restore", arrival, places)
	case to.exists() && !stays:
		_, err = r.judge("restore", arrival, creates)
	}
	return err
}

func (r *restorer) replace(n *node, to state, fill func(io.Writer) error) (err error) {
	if !r.moveBack(r.op.Kept, n, to) {
		err = r.makeBeside(n, to, fill)
	}
	if err == nil && r.op.From.Exists == n.exists() && n.kind() != to.kind() { // a secret that was there before stays closed to the box's commands
		r.noteCreated(target{path: n.path, kind: to.kind()})
	}
	return err
}

// makeBeside makes the new thing under a temporary name, and moves it into place.
func (r *restorer) makeBeside(n *node, to state, fill func(io.Writer) error) error {
	temporary := temporaryName()
	if err := r.addCleanup(cleanup{path: path.Join(path.Dir(n.path), temporary)}); err != nil {
		return err
	}
	if err := to.make(n, temporary, fill); err != nil {
		return err
	}
	if err := n.unchanged(); err != nil {
		return err
	}
	var flags uint
	switch {
	case !n.exists():
		flags = unix.RENAME_NOREPLACE
	case n.kind() == unix.S_IFDIR, to.kind() == unix.S_IFDIR:
		flags = unix.RENAME_EXCHANGE // the old one goes with the temporary name
	}
	err := unix.Renameat2(n.dir, temporary, n.dir, n.name, flags)
	if errors.Is(err, unix.EINVAL) { // network file systems know neither flag
		if err = n.remove(); err == nil {
			err = unix.Renameat(n.dir, temporary, n.dir, n.name)
		}
	}
	if err != nil {
		return fmt.Errorf("move it into place: %w", err)
	}
	return nil
}
