// Package ignored tells which paths of a workspace git ignores, without starting git.
//
// It reads ignore files and indexes, and gives nothing of them away but its answers.
// Where it cannot tell, a path is not ignored.
package ignored

import (
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon/cordon/policy/gitignore"
)

// lifetime is how long what was read is relied on, since the user may change it.
const lifetime = 100 * time.Millisecond

// Tree answers for one workspace. It is not safe for concurrent use.
type Tree struct {
	root, excludes string
	folders        map[string]*folder
	read           time.Time
	indexes        map[string]*index
}

// folder is what holds for the entries of one folder.
type folder struct {
	rules *gitignore.Rules
	// ignored is the topmost ignored folder that is or holds this one.
	ignored string
	// top is the path of its repository, with a slash unless it is empty. index is nil outside any.
	top   string
	index *index
}

// New takes the workspace's real path, and the text of the user's own ignore file.
func New(root, excludes string) *Tree {
	return &Tree{root: root, excludes: excludes, folders: map[string]*folder{}, indexes: map[string]*index{}}
}

// Notice is told of a path that has changed, which may be an ignore file or an index.
func (t *Tree) Notice(name string) {
	if base := path.Base(name); base == ".gitignore" || base == "exclude" || base == "index" {
		t.read = time.Time{}
	}
}

// Top returns the topmost ignored path that is or holds one in the workspace, or "" if git does not ignore it.
func (t *Tree) Top(name string, dir bool) string {
	if name == "." || path.IsAbs(name) || strings.Contains("/"+name+"/", "/.git/") {
		return ""
	}
	parent := t.parentOf(name)
	top := parent.ignored
	if top == "" && parent.matches(name, dir) {
		top = name
	}
	if top == "" || parent.mayTrack(name) {
		return ""
	}
	return top
}

// MayBeTracked is false for a path that no index has.
func (t *Tree) MayBeTracked(name string) bool {
	return name == "." || path.IsAbs(name) || t.parentOf(name).mayTrack(name)
}

func (t *Tree) parentOf(name string) *folder {
	if time.Since(t.read) > lifetime {
		clear(t.folders)
		t.read = time.Now()
		for _, i := range t.indexes {
			i.checked = false
		}
	}
	return t.folder(path.Dir(name))
}

func (f *folder) matches(name string, dir bool) bool {
	ignored, _ := f.rules.Decide(strings.Split(name, "/"), dir)
	return ignored
}

func (f *folder) mayTrack(name string) bool {
	return f.index != nil && f.index.mayHave(name[len(f.top):])
}

func (t *Tree) folder(name string) *folder {
	if f := t.folders[name]; f != nil {
		return f
	}
	f, depth, top := &folder{}, 0, ""
	if name != "." {
		*f = *t.folder(path.Dir(name))
		depth, top = strings.Count(name, "/")+1, name+"/"
		// A submodule is tracked under the name of its folder.
		if f.ignored == "" && f.matches(name, true) && !f.mayTrack(name) {
			f.ignored = name
		}
	}
	if dir := filepath.Join(t.root, name); f.ignored == "" {
		// An outer repository's rules do not reach into this one.
		if own, common, found := gitFolders(dir); found {
			f.top, f.index = top, t.indexIn(own)
			f.rules = (*gitignore.Rules)(nil).With(t.excludes, depth).With(readText(filepath.Join(common, "info", "exclude")), depth)
		}
		f.rules = f.rules.With(readText(filepath.Join(dir, ".gitignore")), depth)
	}
	t.folders[name] = f
	return f
}
