package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// checkout is what one git process has done to its files while it holds the lock of its index.
//
// Git that is refused one file reports it, goes on and moves HEAD, so that the next "commit -a" reverts
// that file. After a refusal the gate therefore keeps the new index out and puts the other files back.
type checkout struct {
	// lock is empty for a "git apply" that takes none. Its end cannot be seen, so it is taken back at the first refusal.
	lock  string
	steps []checkoutStep
	// refused is the first change that git could not make.
	refused *refusal
	// abandoned is set if git gave up half way, as when a filter fails or a signal comes.
	abandoned bool
	// undone refuses all further changes of a checkout without a lock, once it has been taken back.
	undone error
	// committed maps a secret's path to the hashes that git has for it, with spaces between them.
	committed map[string]string
}

// checkoutStep is a name that git made, removed or moved. It never changes a file in place.
type checkoutStep struct {
	path string
	// removed holds what was there, and is nil for a name that was made.
	removed *node
	// origin is set for a name that was made by moving a file from there.
	origin string
}

// checkouts holds a command's checkouts by process id. The thread that answers the command alone uses it.
type checkouts map[int]*checkout

const indexLock = "index.lock"

// noteLock begins a checkout if the file that the caller has just made is the lock of an index. Anything
// can pose as git, and gains only what a checkout of its own making would give it.
func (c *call) noteLock(n *node) {
	if n.name != indexLock || c.areaOf(n.path).own || !c.isGit() || !isRepository(path.Dir(n.path), "") {
		return
	}
	process := int(proc.Read(c.tid, "status").Number("Tgid", 10))
	_ = c.endCheckout(c.checkouts, process) // one that lost its lock to somebody else
	c.checkouts[process] = &checkout{lock: n.path, committed: map[string]string{}}
}

func (c *call) isGit() bool { return programOf(c.tid) == "git" }

// noteApply begins a checkout if the caller, which is about to remove a file, is "git apply".
// That removes every file of a patch before it writes any, so a refusal would lose the others.
func (c *call) noteApply() {
	if c.checkouts[c.tid] == nil && c.isGit() && subcommand(c.tid) == "apply" {
		c.checkouts[c.tid] = &checkout{}
	}
}

// subcommand returns that of a git process, or "" if it has ended.
func subcommand(process int) string {
	args := strings.Split(string(proc.Read(process, "cmdline")), "\x00")
	for i := 1; i < len(args); i++ {
		switch {
		case slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, args[i]):
			i++
		case !strings.HasPrefix(args[i], "-"):
			return args[i]
		}
	}
	return ""
}

// forgetApplied lets go of each "git apply" that has ended, whose id another process may get.
func (c *call) forgetApplied() {
	for process, running := range c.checkouts {
		if running.lock == "" && subcommand(process) != "apply" {
			_ = c.endCheckout(c.checkouts, process) // It has nothing left to take back.
		}
	}
}

// findCheckout returns the checkout that the caller takes part in, as its process or one of its workers.
func (c *call) findCheckout() (process int, found *checkout) {
	if found = c.checkouts[c.tid]; found != nil || len(c.checkouts) == 0 {
		return c.tid, found
	}
	status := proc.Read(c.tid, "status")
	if process = int(status.Number("Tgid", 10)); c.checkouts[process] == nil && c.isGit() {
		process = int(status.Number("PPid", 10))
	}
	return process, c.checkouts[process]
}

// changeEntry is changeName for a command, whose change may be a step of a checkout.
func (c *call) changeEntry(op string, n *node, t target, e effect, do func() error) (err error) {
	if !c.inWorkTree(n.path) {
		return c.changeName(op, t, e, do)
	}
	if c.forgetApplied(); e == removes {
		c.noteApply()
	}
	process, running := c.findCheckout()
	switch {
	case running == nil:
		return c.changeName(op, t, e, do)
	case running.undone != nil:
		return running.undone
	}
	step := checkoutStep{path: n.path}
	t.committed = running.committed[n.path] != ""
	if e == removes {
		if t.committed, err = c.matchesCommit(running.committed, n); err != nil {
			return err
		}
		step.removed, err = c.keep(n)
	}
	if err == nil {
		err = c.changeName(op, t, e, do)
	}
	if err == nil {
		running.steps = append(running.steps, step)
		return nil
	}
	step.release()
	// Git tries to remove each folder above a file that has gone, and expects that to fail for a full one.
	if r, ok := errors.AsType[refusal](err); ok && !n.hasEntries() {
		if c.failCheckout(c.checkouts, process, r); op == "mkdir" && c.checkoutFailed() {
			return nil
		}
	}
	return err
}

// checkoutFailed reports whether the caller's checkout will be taken back when it gives up its lock. It is then told
// that its folders were made, and fails at their files. Git dies at a folder, and a rebase would go on without that commit.
func (c *call) checkoutFailed() bool {
	_, running := c.findCheckout()
	return running != nil && running.lock != "" && running.refused != nil
}

// moveEntry is move for a command, whose rename may be a step of git mv.
func (c *call) moveEntry(from, to *node, flags int, do func() error) error {
	if !c.inWorkTree(from.path) || !c.inWorkTree(to.path) || flags == unix.RENAME_EXCHANGE {
		return c.move(from, to, flags, do)
	}
	process, running := c.findCheckout()
	if running == nil || running.lock == "" {
		return c.move(from, to, flags, do)
	}
	replaced := checkoutStep{path: to.path}
	var err error
	if to.exists() {
		replaced.removed, err = c.keep(to)
	}
	if err == nil {
		err = c.move(from, to, flags, do)
	}
	if err != nil {
		replaced.release()
		if r, ok := errors.AsType[refusal](err); ok {
			c.failCheckout(c.checkouts, process, r)
		}
		return err
	}
	if to.exists() {
		running.steps = append(running.steps, replaced)
	}
	running.steps = append(running.steps, checkoutStep{path: to.path, origin: from.path})
	return nil
}

// failCheckout notes that a checkout cannot be whole. The caller holds the lock.
func (a *Actor) failCheckout(all checkouts, process int, r refusal) {
	running := all[process]
	if running == nil || running.refused != nil || running.undone != nil {
		return
	}
	if running.refused = &r; running.lock == "" {
		all[process] = &checkout{undone: a.endCheckout(all, process)}
	}
}

func (n *node) hasEntries() bool {
	if !n.exists() || n.kind() != unix.S_IFDIR {
		return false
	}
	folder, err := os.Open(n.self())
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1) // An error gives none.
	return len(names) > 0
}

func (a *Actor) inWorkTree(path string) bool {
	in := a.areaOf(path)
	return in != nil && !in.own && in.prefix == "" && !strings.Contains(path[len(in.root):], "/.git/")
}

// spareFDs is how many descriptors a checkout leaves to the rest of the worker.
const spareFDs = 256

// keep holds a file that is about to be removed, and so its contents.
func (a *Actor) keep(n *node) (*node, error) {
	// A new descriptor is the lowest that is free, so n's tells how many are in use.
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil || uint64(n.fd)+spareFDs > files.Cur {
		return nil, a.refuse("unrecorded", "remove", n.path, "the checkout changes too many files to take back; raise the limit that ulimit -Hn shows")
	}
	fd, err := unix.FcntlInt(uintptr(n.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &node{dir: -1, fd: fd, st: n.st, path: n.path}, nil
}

func (s checkoutStep) release() {
	if s.removed != nil {
		unix.Close(s.removed.fd)
	}
}

// indexWriters never change a file without writing a new index, unless they fail. "git restore" does.
var indexWriters = []string{"checkout", "switch", "merge", "rebase", "cherry-pick", "revert", "reset", "read-tree", "stash", "mv"}

// unlock is told that the caller is about to rename or remove a file. If that is its lock, the checkout
// is over. The error refuses the new index of one that was taken back.
func (c *call) unlock(n *node) error {
	if n.name != indexLock {
		return nil
	}
	if process, running := c.findCheckout(); running != nil && running.lock == n.path {
		running.abandoned = len(running.steps) > 0 && strings.HasPrefix(c.name, "unlink") && slices.Contains(indexWriters, subcommand(process))
		return c.endCheckout(c.checkouts, process)
	}
	return nil
}

// endCheckout takes a checkout back if it is not whole, and says so. The caller holds the lock.
func (a *Actor) endCheckout(all checkouts, process int) error {
	ended := all[process]
	if ended == nil {
		return nil
	}
	delete(all, process)
	whole := ended.refused == nil && !ended.abandoned
	var failed error
	for _, step := range slices.Backward(ended.steps) {
		if !whole {
			if err := a.takeBack(step); err != nil && failed == nil {
				failed = fmt.Errorf("%s: %w", a.short(step.path), err)
			}
		}
		step.release()
	}
	if whole {
		return nil
	}
	kind, file, reason := "process", strings.TrimSuffix(ended.lock, ".lock"), "git gave up half way"
	if r := ended.refused; r != nil {
		kind, file, reason = r.Kind, r.Target, "git cannot do this without changing it"
	}
	if failed != nil {
		reason += fmt.Sprintf(", and not all that it changed could be taken back (%v); check git status before a commit", failed)
	} else {
		reason += ", so the changes that it had made were taken back"
	}
	return a.refuse(kind, "checkout", file, reason)
}

func (a *Actor) takeBack(step checkoutStep) error {
	r := resolver{Actor: a}
	defer r.release()
	n, err := r.resolve(nil, step.path, false)
	switch old := step.removed; {
	case err != nil:
		return err
	case n.path != step.path:
		return unix.ELOOP
	case old == nil && !n.exists():
		return nil
	case step.origin != "":
		origin, err := r.resolve(nil, step.origin, false)
		if err != nil {
			return err
		}
		if origin.exists() || origin.path != step.origin {
			return unix.EEXIST
		}
		return a.move(n, origin, 0, func() error { return unix.Renameat(n.dir, n.name, origin.dir, origin.name) })
	case old == nil:
		return a.changeName("remove", target{path: n.path, kind: n.kind(), exists: true, committed: true, reviewed: true}, removes, n.remove)
	case a.reviews.removed[n.path].isFile():
		// The file that was kept may have been written since, through a descriptor.
		return a.install("restore", n, a.reviews.removed[n.path])
	default:
		return a.changeName("restore", target{path: n.path, kind: old.kind(), committed: true}, places, func() error { return old.copyTo(n) })
	}
}

// copyTo makes a file, link or empty folder like n at a vacant place.
func (n *node) copyTo(to *node) error {
	mode := n.st.Mode &^ unix.S_IFMT
	unix.Umask(0)
	switch n.kind() {
	case unix.S_IFDIR:
		return unix.Mkdirat(to.dir, to.name, mode)
	case unix.S_IFLNK:
		text, err := readlink(n.fd, "")
		if err != nil {
			return err
		}
		return unix.Symlinkat(text, to.dir, to.name)
	case unix.S_IFREG:
	default:
		return errSpecial
	}
	from, err := os.Open(n.self())
	if err != nil {
		return cause(err)
	}
	defer from.Close()
	fd, err := unix.Openat(to.dir, to.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	copied := os.NewFile(uintptr(fd), to.path)
	_, err = io.Copy(copied, from)
	return errors.Join(cause(err), unix.UtimesNanoAt(fd, "", []unix.Timespec{n.st.Atim, n.st.Mtim}, unix.AT_EMPTY_PATH), cause(copied.Close()))
}

// unaskedError says that a call must wait, off the gate's lock, until it is known what HEAD has at a path.
type unaskedError struct {
	committed map[string]string
	path      string
}

func (unaskedError) Error() string { return "the commit has not been read" }

// matchesCommit reports whether n is a secret whose contents HEAD, or git's last merge, holds too. Git may
// replace such a file, since nothing is lost by that.
func (c *call) matchesCommit(committed map[string]string, n *node) (bool, error) {
	if committed == nil || n.kind() != unix.S_IFREG || !c.secret(n.path, n.kind()) {
		return false, nil
	}
	hashes, asked := committed[n.path]
	if !asked {
		return false, unaskedError{committed, n.path}
	}
	return slices.Contains(strings.Fields(hashes), n.hash()), nil
}
