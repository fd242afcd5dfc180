// Package gitfolder tells what a path in one of git's own folders is for, so that the gate, the journal and undo agree.
//
// It knows folders named .git, those of submodules and worktrees inside them, and the workspace's
// own where they lie outside it. A bare repository of another name is a folder like any other.
package gitfolder

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Kind is what git uses a path for.
type Kind int

// The kinds. A folder has the kind of what it holds.
const (
	// Other is all that has no kind of its own, such as ORIG_HEAD and info/exclude.
	Other Kind = iota
	// Ref is HEAD or a loose ref.
	Ref
	PackedRefs
	Reftable
	Log
	Index
	// Progress belongs to a merge, rebase or the like that is under way.
	Progress
	// Object is named for its contents: a loose object, a part of a pack, an LFS object or a shared index.
	Object
	// Cache is worked out from the objects, such as the commit graph.
	Cache
	// Unfinished is the rest of the object store: its folders, and objects that are being written.
	Unfinished
	// Lock is a lock, or a new version of a file that is about to replace it.
	Lock
)

// Entry is a path in a git folder.
type Entry struct {
	// Folder is the git folder, and Name the path within it.
	Folder, Name string
	Kind         Kind
}

// Layout locates the git folders of a workspace.
type Layout struct {
	// Root is the workspace's real path. Outside lists its git folders that lie elsewhere.
	Root    string
	Outside []string
}

// Find takes a clean path that is relative to the workspace, or absolute if it lies outside.
func (l Layout) Find(name string) (e Entry, found bool) {
	if at := strings.Index(name, "/.git/"); strings.HasPrefix(name, ".git/") {
		e.Folder = ".git"
	} else if at >= 0 {
		e.Folder = name[:at+len("/.git")]
	}
	for _, folder := range l.Outside {
		if strings.HasPrefix(name, folder+"/") && (!found || len(folder) < len(e.Folder)) {
			e.Folder, found = folder, true
		}
	}
	if e.Folder == "" {
		return e, false
	}
	names := strings.Split(name[len(e.Folder)+1:], "/")
	for n := l.inner(e.Folder, names); n > 0; n = l.inner(e.Folder, names) {
		e.Folder, names = e.Folder+"/"+path.Join(names[:n]...), names[n:]
	}
	e.Name = path.Join(names...)
	e.Kind = kindOf(e.Name, names)
	return e, true
}

// inner returns how many of names lead to the git folder of a worktree or a submodule, whose name can hold slashes.
func (l Layout) inner(folder string, names []string) int {
	if names[0] == "worktrees" && len(names) > 2 {
		return 2
	}
	if !path.IsAbs(folder) {
		folder = path.Join(l.Root, folder)
	}
	for n := 2; names[0] == "modules" && n < len(names); n++ {
		if _, err := os.Lstat(path.Join(folder, path.Join(names[:n]...), "HEAD")); err == nil {
			return n
		}
	}
	return 0
}

// Common returns the folder with the refs and objects of a git folder, which is another one for a worktree.
func Common(folder string) string {
	if parent := path.Dir(folder); path.Base(parent) == "worktrees" && path.Base(folder) != ".git" {
		return path.Dir(parent)
	}
	return folder
}

var progress = strings.Fields("rebase-merge rebase-apply sequencer CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD AUTO_MERGE SQUASH_MSG")

func kindOf(name string, names []string) Kind {
	switch top := names[0]; {
	case top == "objects":
		return objectKind(names[1:])
	case top == "lfs" && len(names) == 5 && names[1] == "objects" && isHex(names[4]), strings.HasPrefix(top, "sharedindex."):
		return Object
	case top == "lfs":
		return Unfinished
	case strings.HasSuffix(name, ".lock"), name == "packed-refs.new", strings.HasPrefix(name, "index.stash."):
		return Lock
	case name == "HEAD", top == "refs":
		return Ref
	case name == "packed-refs":
		return PackedRefs
	case top == "reftable":
		return Reftable
	case top == "logs":
		return Log
	case name == "index":
		return Index
	case slices.Contains(progress, top), strings.HasPrefix(top, "MERGE_"), strings.HasPrefix(top, "BISECT_"):
		return Progress
	}
	return Other
}

func objectKind(names []string) Kind {
	if len(names) < 2 {
		return Unfinished
	}
	switch last := names[len(names)-1]; {
	case strings.HasPrefix(last, "tmp_"), strings.HasPrefix(last, ".tmp"), strings.HasSuffix(last, ".lock"), strings.HasSuffix(last, ".keep"):
	case names[0] == "info" && strings.Contains(last, "graph"), names[0] == "pack" && strings.HasPrefix(last, "multi-pack-index"):
		return Cache
	case len(names) > 2:
	case names[0] == "pack" && strings.Contains(last, "-") && path.Ext(last) != "", isHex(names[0]) && isHex(last):
		return Object
	}
	return Unfinished
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// IsID reports whether text is a whole object id.
func IsID(text string) bool { return (len(text) == 40 || len(text) == 64) && isHex(text) }
