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
	debtsVersion    = 1
	debtFormat      = "%d %o %o %q\n"
	temporaryPrefix = ".cordon-restore-"
)

// debt is a temporary name to remove or, if mode is set, a mode to put back.
// Debts are noted first, in the file through which writers take turns, so that
// the next writer settles those of a worker that was killed.
type debt struct {
	path string
	// lent is the mode that the path has meanwhile.
	mode, lent uint32
}

func temporaryName() string { return temporaryPrefix + rand.Text() }

// borrow gives the owner of n a permission until the debt is settled.
func (r *restorer) borrow(n *node, bit uint32) error {
	var st unix.Stat_t
	if err := unix.Fstat(n.fd, &st); err != nil || st.Mode&bit != 0 || int(st.Uid) != unix.Geteuid() {
		return err
	}
	// A mode belongs to every name of a file, and one of them may lie outside.
	if _, err := r.judgeAlter("restore", n); err != nil {
		return err
	}
	if err := r.owe(debt{n.path, st.Mode, st.Mode | bit}); err != nil {
		return err
	}
	return unix.Chmod(n.self(), st.Mode&^unix.S_IFMT|bit)
}

func (r *restorer) owe(d debt) error {
	r.debts = append(r.debts, d)
	if r.turns < 0 {
		return nil
	}
	note := r.note()
	size, err := unix.Pwrite(r.turns, note, 0)
	if err == nil && size < len(note) {
		err = unix.ENOSPC
	}
	return err
}

func (r *restorer) note() (text []byte) {
	for _, d := range r.debts {
		text = fmt.Appendf(text, debtFormat, debtsVersion, d.mode, d.lent, d.path)
	}
	return text
}

// settle pays all debts but the first few, the latest first.
func (r *restorer) settle(keep int) (err error) {
	if len(r.debts) == keep {
		return nil
	}
	for _, d := range slices.Backward(r.debts[keep:]) {
		if failure := r.pay(d); failure != nil {
			err = errors.Join(err, fmt.Errorf("clean up %q: %w", r.short(d.path), failure))
		}
	}
	if r.debts = r.debts[:keep]; r.turns >= 0 {
		err = errors.Join(err, unix.Ftruncate(r.turns, int64(len(r.note()))))
	}
	return err
}

// pay leaves alone whatever is no longer as the debt describes it.
func (r *restorer) pay(d debt) error {
	n, err := r.resolve(nil, d.path, false)
	switch {
	case err != nil, !n.exists(), n.path != d.path, r.areaOf(d.path) == nil:
		return nil //nolint:nilerr // it has gone or moved
	case d.mode == 0 && strings.HasPrefix(path.Base(d.path), temporaryPrefix):
		return n.remove()
	case d.mode != 0 && n.st.Mode == d.lent:
		return unix.Chmod(n.self(), d.mode&^unix.S_IFMT)
	}
	return nil
}

// inherit settles the debts of a killed worker. The caller has the turn.
func (r *restorer) inherit() error {
	size := r.noteSize()
	if size == 0 {
		return nil
	}
	note := make([]byte, size)
	if _, err := unix.Pread(r.turns, note, 0); err != nil {
		return err
	}
	for line := range strings.Lines(string(note)) {
		var d debt
		var version int
		_, err := fmt.Sscanf(line, debtFormat, &version, &d.mode, &d.lent, &d.path)
		if version > debtsVersion {
			return fmt.Errorf("%s has format %d, and this Cordon knows %d; use a newer Cordon", r.setup.Turns, version, debtsVersion)
		}
		if err == nil { // a torn line was never acted on
			r.debts = append(r.debts, d)
		}
	}
	return errors.Join(r.settle(0), unix.Ftruncate(r.turns, 0))
}

func (g *Gate) noteSize() int64 {
	var st unix.Stat_t
	if g.turns < 0 || unix.Fstat(g.turns, &st) != nil {
		return 0
	}
	return st.Size
}

// Tidy clears away what a worker left when it was killed during a restore.
func (g *Gate) Tidy() error {
	if g.noteSize() == 0 {
		return nil
	}
	r := restorer{resolver: resolver{Actor: g.Actor(true, nil)}}
	defer r.release()
	return r.inTurn(r.inherit)
}
