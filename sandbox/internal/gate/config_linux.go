package gate

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/harmless"
	"golang.org/x/sys/unix"
)

// This file judges changes to git's and editors' configuration by their effect. No command ever holds such a file
// open for writing: it writes a draft, or a file of another name, and the gate installs the bytes that it judged.

// configKind says what a real path is to git or an editor.
func (a *Actor) configKind(file string) policy.ConfigKind {
	in := a.areaOf(file)
	if in == nil || in.own || file == in.root {
		return policy.NoConfig
	}
	a.known.RLock()
	pins := a.pins
	a.known.RUnlock()
	if covers(pins.PinnedConfig, file) || inRelativeHooks(pins.RelativeHooks, file) {
		return policy.OtherConfig
	}
	named, bare := policy.ConfigKindOf(in.relative(file)), kindInBareRepository(in.root, file)
	switch {
	case named == policy.NoConfig:
		return bare
	case bare != policy.NoConfig && bare != named:
		return policy.OtherConfig
	}
	return named
}

// isConfigFile reports whether a regular file at a real path is judged by what it holds.
func (a *Actor) isConfigFile(file string) bool {
	kind := a.configKind(file)
	return kind != policy.NoConfig && kind != policy.Inert
}

// reviewedTarget describes a file of configuration whose contents the caller will judge.
func (n *node) reviewedTarget() target {
	return target{path: n.path, kind: unix.S_IFREG, exists: n.exists(), reviewed: true}
}

const unjudgedReason = "git's and editors' configuration can be written, moved or removed, but not changed in this way"

// judgeConfig is the last step of judge. It refuses all contents, since only propose can see what they are.
func (a *Actor) judgeConfig(op string, in *area, t target, e effect) error {
	if a.restoring || t.path == in.root { // An undo stands for the user, and puts back what the journal holds.
		return nil
	}
	if err := a.judgeRepository(op, in, t, e); err != nil {
		return err
	}
	kind := a.configKind(t.path)
	switch {
	case t.reviewed, kind == policy.NoConfig, kind == policy.Inert && (t.kind == unix.S_IFREG || e == removes):
		return nil
	case e == alters && op != "open" && op != "truncate" && op != "link" && a.mayTouch(op, kind, t):
		return nil
	case e == removes && t.kind == unix.S_IFDIR: // It is empty, or all that it holds is judged.
		return nil
	case e == removes:
		return a.judgeRemoval(op, t.path)
	case e != alters && t.kind == unix.S_IFDIR:
		return a.judgeFolder(op, kind, t.path)
	case e == places && t.link != "":
		before, err := a.versionAt(op, t.path)
		if err != nil {
			return err
		}
		return a.judgeChange(configChange{op: op, path: t.path, before: before, after: version{mode: unix.S_IFLNK, data: t.link}})
	}
	return a.refuse("protected", op, t.path, unjudgedReason)
}

// mayTouch reports whether the actor may set times and attributes, as cp -a and tar do to what they have made.
func (a *Actor) mayTouch(op string, kind policy.ConfigKind, t target) bool {
	switch {
	case a.reviews.approved[t.path]:
		return true
	case t.kind == unix.S_IFDIR:
		return a.reviews.installed[t.path] || kind == policy.EditorFile && op == "utimes" || a.inOwnRepository(t.path)
	}
	// An access list sets the mode too, and so could switch a hook on.
	return a.reviews.installed[t.path] && (op == "utimes" || op == "chown" || kind != policy.Hook && kind != policy.OtherConfig)
}

func (a *Actor) judgeFolder(op string, kind policy.ConfigKind, folder string) error {
	// A file tool makes folders only for a file, which is judged.
	if kind == policy.DotGit || kind == policy.EditorFile || kind == policy.Hook && path.Base(folder) == "hooks" || a.launcher == 0 {
		return nil
	}
	return a.judgeChange(configChange{op: op, path: folder, after: version{mode: unix.S_IFDIR}})
}

func (a *Actor) judgeRemoval(op, file string) error {
	before, err := a.versionAt(op, file)
	if err == nil {
		err = a.judgeChange(configChange{op: op, path: file, before: before})
	}
	if err == nil {
		a.reviews.noteRemoved(file, before)
	}
	return err
}

// chmodConfig changes the mode of a file of configuration, which decides whether git runs a hook.
func (a *Actor) chmodConfig(n *node, mode uint32) error {
	if _, err := a.judge("chmod", n.reviewedTarget(), alters); err != nil {
		return err
	}
	if err := a.keepsGitUsable(n, mode); err != nil {
		return err
	}
	before, err := a.versionOf("chmod", n)
	if err != nil {
		return err
	}
	after := version{mode: unix.S_IFREG | mode&0o7777, data: before.data}
	c := configChange{op: "chmod", path: n.path, before: before, after: after}
	switch kind := a.configKind(n.path); {
	case before == after, a.reviews.approved[n.path] && !opensToAll(before, after): // What was just approved was approved to be run.
	case neverHarmless(kind) && !a.reviews.installed[n.path]:
		err = a.review(c, whyReviewed(kind))
	default:
		err = a.judgeChange(c)
	}
	if err != nil {
		return err
	}
	return a.apply("chmod", []string{n.path}, func() error { return unix.Chmod(n.self(), mode) })
}

func opensToAll(before, after version) bool {
	return before.isFile() && after.isFile() && after.mode&^before.mode&unix.S_IWOTH != 0
}

// configChange takes a path of configuration from one version to another.
type configChange struct {
	op, path      string
	before, after version
	// cloning is set if git clone is filling a repository that it has just made.
	cloning bool
}

// judgeChange passes a change that is harmless, or that the user has approved.
func (a *Actor) judgeChange(c configChange) error {
	if len(c.after.data) > maxConfigBytes {
		return a.refuse("protected", c.op, c.path, tooLargeReason)
	}
	kind := a.configKind(c.path)
	why := a.whyNotHarmless(kind, c)
	if why == "" {
		return nil
	}
	// A file that comes back, or is checked out into a new worktree, is compared with the one that the user has.
	if known := a.counterpart(c.path); !c.before.exists() && c.after.isFile() && known.isFile() {
		c.before = known
		if why = a.whyNotHarmless(kind, c); why == "" {
			return nil
		}
	}
	return a.review(c, why)
}

// counterpart returns what the actor has removed from a path, or else its twin.
func (a *Actor) counterpart(file string) version {
	if removed := a.reviews.removed[file]; removed.exists() {
		return removed
	}
	return a.twin(file)
}

// twin returns what the workspace's own work tree has in the place of a file of an inner one.
func (a *Actor) twin(file string) version {
	top := a.workTreeOf(file)
	if top == "" || a.inGit(file) || a.configKind(file) == policy.DotGit {
		return version{}
	}
	own := a.setup.Workspace + file[len(top):]
	// An ordinary file is no twin, since the run may have written it.
	if _, denied := a.denial(own); denied || a.secret(own, unix.S_IFREG) || a.configKind(own) != a.configKind(file) {
		return version{}
	}
	v, _ := a.readVersion(own) // One that cannot be read is no twin.
	return v
}

// huskyStub is a file among husky's hooks that it removes and writes again at each install. Git never runs it.
const huskyStub = "/_/husky.sh"

// whyNotHarmless returns "" for a change that needs no approval.
func (a *Actor) whyNotHarmless(kind policy.ConfigKind, c configChange) (why string) {
	before, after := c.before, c.after
	switch {
	case !after.exists() && (a.inOwnRepository(c.path) || strings.HasSuffix(c.path, huskyStub)):
		return ""
	case !after.exists() && before.isFile() && (a.madeConfig[c.path] == before.digest() && kind != policy.GitPointer || a.twin(c.path) == before):
		return ""
	case opensToAll(before, after):
		return "it lets every user change git's or an editor's configuration"
	case before.exists() && !before.isFile(), after.exists() && !after.isFile():
		return "it changes a link or a folder where git or an editor looks for configuration"
	case before.isFile() && after.isFile() && before.data == after.data && before.sameUse(after, kind):
		return ""
	case before.isFile() && after.isFile() && after.mode&unix.S_IRUSR == 0:
		return "it makes configuration unreadable"
	}
	switch kind {
	case policy.GitConfig:
		return harmless.GitConfig(before.data, after.data, c.cloning)
	case policy.GitModules:
		return harmless.GitModules(before.data, after.data, c.cloning)
	case policy.EditorSettings:
		return harmless.EditorSettings(before.data, after.data)
	case policy.DotGit, policy.GitPointer:
		if slices.ContainsFunc([]version{before, after}, func(v version) bool { return v.exists() && !a.pointsInside(c.path, v.data) }) {
			return "it changes where git looks for a repository, other than between folders of the workspace"
		}
		return ""
	default:
		return whyReviewed(kind)
	}
}

// whyReviewed explains a kind that is never harmless.
func whyReviewed(kind policy.ConfigKind) string {
	switch kind {
	case policy.Hook:
		return "it changes a hook, which git runs outside the sandbox"
	case policy.EditorFile:
		return "it changes an editor's configuration, which can name programs to run"
	default:
		return "it changes a file that git or an editor runs or takes settings from"
	}
}

// neverHarmless reports whether no new contents of this kind could pass without approval.
func neverHarmless(kind policy.ConfigKind) bool {
	return kind == policy.Hook || kind == policy.EditorFile || kind == policy.OtherConfig
}

// propose judges a change to the file at n, and installs it.
func (a *Actor) propose(n *node, c configChange) error {
	_, err := a.judge(c.op, n.reviewedTarget(), places)
	if err == nil {
		c.before, err = a.versionOf(c.op, n)
	}
	if err == nil {
		err = a.judgeChange(c)
	}
	if err != nil || c.before == c.after {
		return err
	}
	return a.installChange(n, c)
}

// installChange carries out a change that has been judged.
func (a *Actor) installChange(n *node, c configChange) error {
	err := a.install(c.op, n, c.after)
	made := !c.before.exists() && !a.reviews.removed[n.path].exists() || a.madeConfig[n.path] == c.before.digest()
	if delete(a.madeConfig, n.path); err == nil && made {
		a.madeConfig[n.path] = c.after.digest()
	}
	return err
}

// install puts a new file in n's place, in one step.
func (a *Actor) install(op string, n *node, v version) error {
	err := a.changeName(op, n.reviewedTarget(), creates, func() error {
		r := restorer{resolver: resolver{Actor: a}}
		defer r.release()
		if err := r.recoverCleanups(); err != nil {
			return err
		}
		temporary := temporaryName()
		err := r.addCleanup(cleanup{path: join(path.Dir(n.path), temporary)})
		if err == nil {
			err = v.makeBeside(n, temporary)
		}
		if err == nil {
			err = unix.Renameat(n.dir, temporary, n.dir, n.name)
		}
		return errors.Join(err, r.runCleanups(0))
	})
	if err == nil {
		a.reviews.installed[n.path] = true
		a.keepPointedRepositories(n.path, v.data)
	}
	return err
}
