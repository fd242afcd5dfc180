package gate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

const (
	// maxConfigBytes bounds a file of configuration that is judged, since the user is shown all of it.
	maxConfigBytes = 512 << 10
	tooLargeReason = "a file of git's or an editor's configuration can be changed only while it has at most 512 KiB"
	// maxQuestions bounds what one actor asks, and maxRemembered the removed files that it remembers.
	maxQuestions  = 100
	maxRemembered = 256
)

// version is what a path of configuration holds. The zero value is nothing.
type version struct {
	// mode is as in stat. data is a file's contents, or a link's text.
	mode uint32
	data string
}

func (v version) exists() bool { return v.mode != 0 }
func (v version) isFile() bool { return v.mode&unix.S_IFMT == unix.S_IFREG }

func (v version) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(v.data))) }

// sameUse reports whether two modes let the owner use a file of some kind in the same way.
func (v version) sameUse(other version, kind policy.ConfigKind) bool {
	matters := uint32(unix.S_IRUSR)
	if neverHarmless(kind) {
		matters |= unix.S_IXUSR
	}
	return (v.mode^other.mode)&matters == 0
}

// makeBeside writes a file into n's folder.
func (v version) makeBeside(n *node, name string) error {
	return state{wire.PathState{Size: int64(len(v.data))}, v.mode}.makeFile(n, name, func(w io.Writer) error {
		_, err := w.Write([]byte(v.data))
		return err
	})
}

// readVersion reads what is at a real path, through no link.
func (a *Actor) readVersion(path string) (version, error) {
	fd, err := openDirect(unix.AT_FDCWD, path, unix.O_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return version{}, nil
	} else if err != nil {
		return version{}, err
	}
	defer unix.Close(fd)
	n := &node{fd: fd, path: path}
	if err := unix.Fstat(fd, &n.st); err != nil {
		return version{}, err
	}
	return a.readNode(n)
}

func (a *Actor) readNode(n *node) (v version, err error) {
	switch d := a.drafts[n.path]; {
	case !n.exists():
		return v, nil
	case n.kind() == unix.S_IFLNK:
		v.mode = unix.S_IFLNK
		v.data, err = readlink(n.fd, "")
		return v, err
	case n.kind() != unix.S_IFREG:
		return version{mode: n.kind()}, nil
	case d != nil && d.id == inodeOf(&n.st): // Another open would wait for the draft's lease.
		return readFile(d.original)
	}
	f, err := os.OpenFile(n.self(), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return v, cause(err)
	}
	defer f.Close()
	return readFile(f)
}

func readFile(f *os.File) (v version, err error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return v, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, maxConfigBytes+1))
	if len(data) > maxConfigBytes {
		return v, unix.EFBIG
	}
	return version{st.Mode, string(data)}, cause(err)
}

// versionOf and versionAt refuse a file that is too large to judge.
func (a *Actor) versionOf(op string, n *node) (version, error) {
	v, err := a.readNode(n)
	return v, a.refuseLarge(op, n.path, err)
}

func (a *Actor) versionAt(op, path string) (version, error) {
	v, err := a.readVersion(path)
	return v, a.refuseLarge(op, path, err)
}

func (a *Actor) refuseLarge(op, path string, err error) error {
	if errors.Is(err, unix.EFBIG) {
		return a.refuse("protected", op, path, tooLargeReason)
	}
	return err
}

// reviews is what one actor has asked about configuration, and done to it.
type reviews struct {
	// answers maps a proposal's ID to its denial, which is empty for an approval.
	answers map[string]string
	// denied is set once the user has said no, and is then not asked again.
	denied  bool
	removed map[string]version
	// installed holds the paths that the actor has made or replaced, and approved the files whose new contents the user has approved.
	installed, approved map[string]bool
}

func newReviews() reviews {
	return reviews{answers: map[string]string{}, removed: map[string]version{}, installed: map[string]bool{}, approved: map[string]bool{}}
}

func (r *reviews) noteRemoved(path string, v version) {
	if _, known := r.removed[path]; !known && len(r.removed) < maxRemembered {
		r.removed[path] = v
	}
}

// unreviewedError says that a call must wait, off the gate's lock, for the user's answer.
type unreviewedError struct{ wire.Proposal }

func (e unreviewedError) Error() string { return "the user has not been asked about " + e.Path }

// noQuestion says why the actor cannot ask, or returns "".
func (a *Actor) noQuestion() string {
	switch {
	case a.Review == nil:
		return wire.NoReviewer
	case a.reviews.denied:
		return "an earlier change of this command was denied"
	case len(a.reviews.answers) >= maxQuestions:
		return fmt.Sprintf("one command may ask about %d changes at most", maxQuestions)
	}
	return ""
}

// review passes a change if the user has approved exactly that.
func (a *Actor) review(c configChange, why string) error {
	id := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %#v %#v", c.path, c.before, c.after)))
	denial, answered := a.reviews.answers[id]
	if !answered {
		if denial = a.noQuestion(); denial == "" {
			return unreviewedError{wire.Proposal{ID: id, Path: a.short(c.path), Why: why, Diff: c.diff(a.short(c.path))}}
		}
	}
	if denial == "" {
		a.reviews.approved[c.path] = a.reviews.approved[c.path] || c.after.isFile() && c.before.data != c.after.data
		return nil
	}
	return a.refuse("protected", c.op, c.path, why+"; "+denial)
}

// withReviews calls f, which takes the lock, again after each answer that it waits for. It then judges afresh,
// so an approval covers nothing that has changed meanwhile.
func (a *Actor) withReviews(f func() error) error {
	for {
		err := f()
		open, ok := errors.AsType[unreviewedError](err)
		if !ok {
			return err
		}
		denial := a.Review(open.Proposal)
		a.reviews.answers[open.ID], a.reviews.denied = denial, denial != ""
	}
}

func (c configChange) diff(name string) string {
	from, to := "a/"+strings.TrimPrefix(name, "/"), "b/"+strings.TrimPrefix(name, "/")
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		from, to = strconv.Quote(from), strconv.Quote(to)
	}
	var header string
	switch {
	case !c.before.exists():
		header, from = "new "+c.after.describe()+"\n", "/dev/null"
	case !c.after.exists():
		header, to = "deleted "+c.before.describe()+"\n", "/dev/null"
	case c.before.mode != c.after.mode:
		header = "old " + c.before.describe() + "\nnew " + c.after.describe() + "\n"
	}
	if c.before.data == c.after.data {
		// A hook that is switched on or off is shown too.
		header += "--- " + from + "\n+++ " + to + "\n"
		for line := range strings.Lines(c.after.data) {
			header += " " + line
		}
		return header
	}
	return header + udiff.Unified(from, to, c.before.data, c.after.data)
}

func (v version) describe() string {
	switch v.mode & unix.S_IFMT {
	case unix.S_IFREG:
		return fmt.Sprintf("file mode %o", v.mode)
	case unix.S_IFLNK:
		return "symbolic link"
	case unix.S_IFDIR:
		return "folder"
	}
	return "special file"
}
