package confine

import (
	"errors"
	"os"
	"strings"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// hiddenTree holds hidden paths by element.
type hiddenTree struct {
	path     string
	whole    bool
	children map[string]*hiddenTree
}

func newHiddenTree(paths []string) *hiddenTree {
	root := &hiddenTree{path: "/"}
	for _, path := range paths {
		t := root
		for name := range strings.FieldsFuncSeq(path, isSlash) {
			if t.children == nil {
				t.children = map[string]*hiddenTree{}
			}
			if t.children[name] == nil {
				t.children[name] = &hiddenTree{path: strings.TrimSuffix(t.path, "/") + "/" + name}
			}
			t = t.children[name]
		}
		t.whole = true
	}
	return root
}

func isSlash(r rune) bool { return r == '/' }

// find returns what is hidden at or beneath path, or nil.
func (t *hiddenTree) find(path string) *hiddenTree {
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if t = t.children[name]; t == nil {
			return nil
		}
	}
	if !t.whole && t.children == nil {
		return nil
	}
	return t
}

// listing is the state in which a carved folder was read.
type listing struct {
	path    string
	inode   uint64
	changed unix.Timespec
	// racy is set when a later change could carry the same coarse timestamp.
	racy bool
}

const timestampGrain = 20 * time.Millisecond

// carve grants a folder that holds something hidden. Landlock has no deny
// rule, so each other entry is granted by itself.
func (r *Ruleset) carve(fd int, st *unix.Stat_t, rights uint64, hidden *hiddenTree) error {
	racy := time.Since(time.Unix(st.Ctim.Unix())) < timestampGrain
	r.carved = append(r.carved, listing{hidden.path, st.Ino, st.Ctim, racy})
	if err := r.add(fd, ll.AccessFSReadDir); err != nil {
		return err
	}
	readable, err := unix.Openat(fd, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) {
		return nil
	} else if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(readable), hidden.path)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		err = errors.Join(err, r.grant(fd, name, rights, hidden.children[name]))
	}
	return err
}

// Stale reports whether entries may have come or gone beside a hidden path.
func (r *Ruleset) Stale() bool {
	for _, l := range r.carved {
		var st unix.Stat_t
		if l.racy || unix.Lstat(l.path, &st) != nil || st.Ino != l.inode || st.Ctim != l.changed {
			return true
		}
	}
	return false
}
