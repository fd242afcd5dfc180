package gate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	cleanupVersion  = 1
	cleanupFormat   = "%d %o %o %q\n"
	temporaryPrefix = ".cordon-restore-"
)

// cleanup is a temporary name to remove or, if mode is set, a mode to put back. It is
// first written to the writers' lock file, so that the next writer runs those of a killed worker.
type cleanup struct {
	path string
	// widened is the mode that the path has meanwhile.
	mode, widened uint32
}

func temporaryName() string { return temporaryPrefix + rand.Text() }

// addPermission gives the owner of n a permission until the cleanups run.
func (r *restorer) addPermission(n *node, bit uint32) error {
	var st unix.Stat_t
	if err := unix.Fstat(n.fd, &st); err != nil || st.Mode&bit != 0 || int(st.Uid) != unix.Geteuid() {
		return err
	}
	// A mode belongs to every name of a file, and one of them may lie outside.
	if _, err := r.judgeAlter("restore", n); err != nil {
		return err
	}
	if err := r.addCleanup(cleanup{n.path, st.Mode, st.Mode | bit}); err != nil {
		return err
	}
	return unix.Chmod(n.self(), st.Mode&^unix.S_IFMT|bit)
}

func (r *restorer) addCleanup(d cleanup) error {
	r.cleanups = append(r.cleanups, d)
	if r.lockFile < 0 {
		return nil
	}
	note := r.cleanupText()
	size, err := unix.Pwrite(r.lockFile, note, 0)
	if err == nil && size < len(note) {
		err = unix.ENOSPC
	}
	return err
}

func (r *restorer) cleanupText() (text []byte) {
	for _, d := range r.cleanups {
		text = fmt.Appendf(text, cleanupFormat, cleanupVersion, d.mode, d.widened, d.path)
	}
	return text
}

// runCleanups runs all but the first keep, the latest first.
func (r *restorer) runCleanups(keep int) (err error) {
	if len(r.cleanups) == keep {
		return nil
	}
	for _, d := range slices.Backward(r.cleanups[keep:]) {
		if failure := r.runCleanup(d); failure != nil {
			err = errors.Join(err, fmt.Errorf("clean up %q: %w", r.short(d.path), failure))
		}
	}
	if r.cleanups = r.cleanups[:keep]; r.lockFile >= 0 {
		err = errors.Join(err, unix.Ftruncate(r.lockFile, int64(len(r.cleanupText()))))
	}
	return err
}

// runCleanup leaves alone whatever is no longer as d describes it.
func (r *restorer) runCleanup(d cleanup) error {
	n, err := r.resolve(nil, d.path, false)
	switch {
	case err != nil, !n.exists(), n.path != d.path, r.areaOf(d.path) == nil:
		return nil //nolint:nilerr // it has gone or moved
	case d.mode == 0 && strings.HasPrefix(path.Base(d.path), temporaryPrefix):
		return n.remove()
	case d.mode != 0 && n.st.Mode == d.widened:
		return unix.Chmod(n.self(), d.mode&^unix.S_IFMT)
	}
	return nil
}

// recoverCleanups runs those of a killed worker. The caller holds the lock.
func (r *restorer) recoverCleanups() error {
	size := r.lockFileSize()
	if size == 0 {
		return nil
	}
	note := make([]byte, size)
	if _, err := unix.Pread(r.lockFile, note, 0); err != nil {
		return err
	}
	for line := range strings.Lines(string(note)) {
		var d cleanup
		var version int
		_, err := fmt.Sscanf(line, cleanupFormat, &version, &d.mode, &d.widened, &d.path)
		if version > cleanupVersion {
			return fmt.Errorf("%s has format %d, and this Cordon knows %d; use a newer Cordon", r.setup.Lock, version, cleanupVersion)
		}
		if err == nil { // a torn line was never acted on
			r.cleanups = append(r.cleanups, d)
		}
	}
	return errors.Join(r.runCleanups(0), unix.Ftruncate(r.lockFile, 0))
}

func (g *Gate) lockFileSize() int64 {
	var st unix.Stat_t
	if g.lockFile < 0 || unix.Fstat(g.lockFile, &st) != nil {
		return 0
	}
	return st.Size
}

// Recover clears away what a worker left when it was killed during a restore.
func (g *Gate) Recover() error {
	if g.lockFileSize() == 0 {
		return nil
	}
	r := restorer{resolver: resolver{Actor: g.Actor(true, nil)}}
	defer r.release()
	return r.withLock(r.recoverCleanups)
}
