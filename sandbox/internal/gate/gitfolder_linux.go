package gate

import (
	"os"
	"path"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/gitfolder"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

const gitFolderReason = "a repository's history and index are changed only through git; only the user can remove a repository"

func (g *Gate) gitEntry(path string) (gitfolder.Entry, bool) {
	return gitfolder.Layout{Root: g.setup.Workspace, Outside: g.setup.GitDirs}.Find(g.short(path))
}

func (g *Gate) inGit(path string) bool {
	_, found := g.gitEntry(path)
	return found
}

// unrecorded reports whether a change to a path can lose nothing, since it makes a new object or touches no finished one.
func (g *Gate) unrecorded(in *area, t target) bool {
	e, found := g.gitEntry(t.path)
	return found && !in.shared && (e.Kind == gitfolder.Unfinished || e.Kind == gitfolder.Cache || e.Kind == gitfolder.Object && !t.exists)
}

// readWithOthers reports whether the meaning of a path depends on git's other files, which the journal must read before it changes.
func (g *Gate) readWithOthers(path string) bool {
	e, found := g.gitEntry(path)
	return found && (e.Kind == gitfolder.Ref || e.Kind == gitfolder.PackedRefs || e.Kind == gitfolder.Index)
}

// damagedGitFolder returns the outermost git folder whose history or index a change would harm, or "". That stops
// accidents such as rm -rf and sed -i. Anything can pose as git, and what it then destroys is in the journal.
func (a *Actor) damagedGitFolder(op string, t target, e effect) string {
	entry, found := a.gitEntry(t.path)
	if !found || a.restoring || !a.write || e == alters && op != "open" && op != "truncate" || a.inOwnRepository(t.path) ||
		!a.harms(entry, op, t, e) {
		return ""
	}
	// Without a HEAD there is no repository: one is moving here, or an undo has left its objects.
	if folder := outermost(entry); !path.IsAbs(folder) && !mayExist(join(a.setup.Workspace, folder)+"/HEAD") {
		return ""
	}
	if program := programOf(a.caller); a.launcher != 0 && (program == "git" || strings.HasPrefix(program, "git-")) {
		return ""
	}
	return outermost(entry)
}

// keepsGitUsable refuses a mode that would shut the owner out of a part of a git folder, as chmod -R 644 would.
func (a *Actor) keepsGitUsable(n *node, mode uint32) error {
	needed := uint32(unix.S_IRUSR)
	if n.kind() == unix.S_IFDIR {
		needed = unix.S_IRWXU
	}
	in := a.areaOf(n.path)
	if entry, found := a.gitEntry(n.path); found && n.st.Mode&needed&^mode != 0 && (in == nil || !in.own) {
		return a.refuse("protected", "change", outermost(entry), gitFolderReason)
	}
	return nil
}

func outermost(entry gitfolder.Entry) string {
	if outer, _, nested := strings.Cut(entry.Folder, ".git/modules/"); nested {
		return outer + ".git"
	}
	return gitfolder.Common(entry.Folder)
}

func (a *Actor) harms(entry gitfolder.Entry, op string, t target, e effect) bool {
	// Saying the same of the hooks makes one line of all that rm -rf is refused.
	if top, _, _ := strings.Cut(entry.Name, "/"); op == "remove" && (policy.GitControl(top) || top == "info" || top == "objects" && entry.Name == top) {
		return true
	}
	if t.kind == unix.S_IFDIR { // The files of a folder that moves are judged one by one.
		return e == removes && entry.Kind == gitfolder.Ref && strings.Count(entry.Name, "/") < 2
	}
	switch entry.Kind {
	case gitfolder.Object, gitfolder.Cache:
		return t.exists
	case gitfolder.Ref, gitfolder.PackedRefs, gitfolder.Index:
		return !a.hasLocked(t.path)
	case gitfolder.Reftable:
		return !a.hasLocked(path.Dir(t.path) + "/tables.list")
	case gitfolder.Log:
		ref := strings.TrimSuffix(t.path, entry.Name) + strings.TrimPrefix(entry.Name, "logs/")
		return !(op == "open" && a.appending) && !a.hasLocked(t.path) && !a.hasLocked(ref)
	default:
		return entry.Name == "shallow" && !a.hasLocked(t.path)
	}
}

// hasLocked reports whether the actor holds git's lock on a path, as libraries such as libgit2 and JGit do.
func (a *Actor) hasLocked(path string) bool {
	return a.touched[path+".lock"] > 0 && quickStamp(path+".lock").mode != 0
}

// hash returns "" for a file that cannot be read.
func (n *node) hash() string {
	f, err := os.Open(n.self())
	if err != nil {
		return ""
	}
	defer f.Close()
	hash, err := hashOf(f)
	if err != nil {
		return ""
	}
	return hash
}

func programOf(thread int) string {
	program, _ := readlink(unix.AT_FDCWD, proc.Path(thread, "exe"))
	return path.Base(program)
}
