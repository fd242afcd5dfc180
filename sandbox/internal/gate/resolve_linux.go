package gate

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own bound on the links in one path.
const maxLinks = 40

// resolver follows paths as the kernel would for one thread. The kernel cannot
// do it for us, since /proc/self would then mean the gate.
type resolver struct {
	*Actor
	// tid is zero for a file operation, which has no process of its own.
	tid   int
	links int
	held  []int
	// absent is the whole of the latest path that led to nothing, with the links before that point followed.
	absent string
}

// release closes every descriptor that the resolver's nodes hold.
func (r *resolver) release() {
	for _, fd := range r.held {
		unix.Close(fd)
	}
	r.held = nil
}

func (r *resolver) open(dir int, name string, flags int) (int, error) {
	fd, err := unix.Openat(dir, name, flags|unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	r.held = append(r.held, fd)
	return fd, nil
}

// held describes a file that was reached through a descriptor, and not by a name.
func held(fd int) (*node, error) {
	n, err := located(fd)
	if err != nil {
		return nil, err
	}
	return n, unix.Fstat(fd, &n.st)
}

// resolve follows name from a folder, which an absolute name does not need, and whose path may be unknown.
// The last element may be missing, and is followed only if follow is set.
func (r *resolver) resolve(from *node, name string, follow bool) (*node, error) {
	r.links = 0
	return r.step(from, name, follow)
}

func (r *resolver) step(from *node, name string, follow bool) (*node, error) {
	trimmed := strings.TrimRight(name, "/")
	parent, last := path.Split(trimmed)
	if trimmed == "" {
		parent, last = "/", "."
	}
	dir, err := r.folder(from, parent)
	if err != nil {
		r.absent = path.Join(r.absent, last)
		return nil, err
	}
	n, err := r.child(dir, last, follow)
	if err != nil {
		return nil, err
	}
	n.slash = n.slash || len(trimmed) < len(name)
	return n, nil
}

// folder resolves the leading elements of a path. Another run can move a folder between two steps,
// and ".." then leads elsewhere than the text says. So only the kernel may say where the result lies.
func (r *resolver) folder(from *node, name string) (dir *node, err error) {
	direct := name
	if path.IsAbs(name) {
		from, direct = &node{fd: r.root, path: "/"}, confine.Beneath(r.root, name)
	}
	// Without links, one call finds the folder.
	if name != "" && !strings.Contains(name, "shm") {
		if fd, err := openDirect(from.fd, direct, unix.O_DIRECTORY); err == nil {
			r.held = append(r.held, fd)
			return located(fd)
		}
	}
	switch dir = from; {
	case path.IsAbs(name):
		dir.fd, err = r.open(r.root, confine.Beneath(r.root, "/"), 0)
	case dir.path == "":
		dir, err = located(dir.fd)
	}
	if err != nil || name == "" {
		return dir, err
	}
	elements := strings.FieldsFunc(name, func(c rune) bool { return c == '/' })
	for i, element := range elements {
		if dir, err = r.child(dir, element, true); err != nil {
			return nil, err
		}
		if !dir.exists() {
			r.absent = path.Join(append([]string{dir.path}, elements[i+1:]...)...)
			return nil, unix.ENOENT
		}
	}
	return located(dir.fd)
}

// openDirect finds a file through no link.
func openDirect(dir int, name string, flags uint64) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func located(fd int) (*node, error) {
	path, err := pathOf(fd)
	return &node{dir: -1, fd: fd, path: path}, err
}

// child looks one element up.
func (r *resolver) child(dir *node, name string, follow bool) (n *node, err error) {
	n = &node{dir: dir.fd, name: name, path: path.Join(dir.path, name)}
	if follow && n.path == "/dev/shm" && n.path != r.setup.Shm {
		return r.jump(nil, r.setup.Shm)
	}
	if n.fd, err = r.open(dir.fd, name, unix.O_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		r.absent = n.path
		return n, nil
	} else if err != nil {
		return nil, err
	}
	if name == ".." {
		if n.path, err = pathOf(n.fd); err != nil {
			return nil, err
		}
	}
	if err := unix.Fstat(n.fd, &n.st); err != nil || !follow || n.kind() != unix.S_IFLNK {
		return n, err
	}
	if policy.Within(dir.path, "/proc") {
		return r.procLink(dir, n)
	}
	return r.follow(dir, n)
}

func (r *resolver) follow(dir, link *node) (*node, error) {
	text, err := readlink(link.fd, "")
	if err != nil {
		return nil, err
	}
	return r.jump(dir, text)
}

func (r *resolver) jump(dir *node, text string) (*node, error) {
	if r.links++; r.links > maxLinks {
		return nil, unix.ELOOP
	}
	return r.step(dir, text, true)
}

// procLink follows a link in /proc. The gate could follow its own and its
// launchers' descriptors, so only those of the caller's command are followed.
func (r *resolver) procLink(dir, link *node) (*node, error) {
	if r.tid == 0 {
		return nil, unix.EACCES
	}
	if dir.path != "/proc" {
		owner, _, _ := strings.Cut(strings.TrimPrefix(dir.path, "/proc/"), "/")
		if pid, err := strconv.Atoi(owner); err != nil || pid != r.tid && r.launcherOf(pid) != r.launcher {
			return nil, unix.EACCES
		}
		fd, err := r.open(dir.fd, link.name, 0)
		if err != nil {
			return nil, err
		}
		n, err := held(fd)
		if err == nil && path.Base(dir.path) == "fd" {
			err = checkHeld(n, dir.path+"info/"+link.name)
		}
		return n, err
	}
	process := strconv.FormatInt(proc.Read(r.tid, "status").Number("Tgid", 10), 10)
	switch link.name {
	case "self":
		return r.jump(dir, process)
	case "thread-self":
		return r.jump(dir, process+"/task/"+strconv.Itoa(r.tid))
	}
	return r.follow(dir, link)
}

// walk visits all that lies beneath the folder name of dir, whose path is
// given, and follows no link. It stops at the first error other than fs.SkipDir.
func walk(dir int, name, path string, visit func(path string, st *unix.Stat_t) error) error {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range names {
		var st unix.Stat_t
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil {
			err = visit(join(path, name), &st)
		}
		if err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = walk(fd, name, join(path, name), visit)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}
