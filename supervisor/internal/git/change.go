package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
)

const (
	// ownGit names the folder, since git would not look for it in a checkout that another user owns, as CI's often is.
	ownGit = `exec git --git-dir=.git --no-replace-objects -c core.fsmonitor=false "$@"`
	// plainGit works in a repository in scratch that shares nothing with the project's but its objects.
	plainGit = `exec git --git-dir="$TMPDIR/review.git" --work-tree=. -c core.quotePath=false "$@"`
	// makePlain sets up that repository. Its info/attributes outranks every .gitattributes of the change.
	makePlain = `set -e; to="$TMPDIR/review.git"
git init -q --bare --template= --object-format="$(git --git-dir=.git rev-parse --show-object-format)" "$to"
mkdir -p "$to/info" "$to/objects/info"
(cd "$(git --git-dir=.git rev-parse --git-path objects)" && pwd) > "$to/objects/info/alternates"
echo '* !filter !ident !working-tree-encoding !diff' > "$to/info/attributes"
for key in core.autocrlf core.fileMode core.symlinks; do
	if value=$(git --git-dir=.git config $key); then git config --file "$to/config" $key "$value"; fi
done`
)

// Shell runs, in a read-only sandbox, the script that is a Command's first argument, with the rest as its own.
type Shell Runner

func (sh Shell) script(text string) Runner {
	return func(ctx context.Context, c Command) error {
		c.Args = append([]string{text}, c.Args...)
		return sh(ctx, c)
	}
}

// Span is the commits that bound a change.
type Span struct {
	Base, MergeBase, Head string
	// Upstream names the branch that gave MergeBase, if the base is behind it.
	Upstream string
}

// NoSpan says why a change has no bounds, and what to do about it.
type NoSpan string

func (e NoSpan) Error() string { return string(e) }

// FindSpan finds where HEAD parted from ref, and readies the Shell for its other methods.
func (sh Shell) FindSpan(ctx context.Context, ref string) (s Span, err error) {
	own := sh.script(ownGit)
	s.Head, err = own.find(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if err != nil && !errors.Is(err, Exit(128)) {
		return s, err
	}
	if s.Head == "" {
		return s, errors.Join(NoSpan("a review needs a git repository with a commit"), err)
	}
	s.Base, err = own.find(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil && !errors.Is(err, Exit(128)) {
		return s, err
	}
	if s.Base = strings.TrimSpace(s.Base); !gitfolder.IsID(s.Base) {
		return s, sh.explain(ctx, ref, false)
	}
	if s.MergeBase, err = own.find(ctx, "merge-base", s.Base, s.Head); err != nil {
		return s, err
	}
	if s.MergeBase == "" {
		return s, sh.explain(ctx, ref, true)
	}
	if err = sh.catchUp(ctx, ref, &s); err != nil {
		return s, err
	}
	_, err = sh.script(makePlain).ask(ctx, "init")
	return s, err
}

// catchUp leaves out the commits that HEAD took from a local branch's upstream, and that the branch has yet to get.
func (sh Shell) catchUp(ctx context.Context, ref string, s *Span) error {
	own := sh.script(ownGit)
	full, err := own.find(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", ref)
	branch, local := strings.CutPrefix(full, "refs/heads/")
	if err != nil || !local {
		return err
	}
	upstream, err := own.ask(ctx, "for-each-ref", "--format=%(upstream)", full)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(upstream, "refs/remotes/") {
		upstream = "refs/remotes/origin/" + branch
	}
	tip, err := own.find(ctx, "rev-parse", "--quiet", "--verify", upstream+"^{commit}")
	if err != nil || tip == "" || tip == s.Base {
		return err
	}
	// Given three commits, git finds where the first parted from a merge of the other two.
	fork, err := own.find(ctx, "merge-base", s.Head, s.Base, tip)
	if err != nil || fork == "" || fork == s.MergeBase {
		return err
	}
	s.MergeBase, s.Upstream = fork, strings.TrimPrefix(upstream, "refs/remotes/")
	common, err := own.find(ctx, "merge-base", s.Base, tip)
	if common == s.Base {
		s.Base = tip
	}
	return err
}

// explain gives the command that fetches what is missing.
func (sh Shell) explain(ctx context.Context, ref string, known bool) error {
	own := sh.script(ownGit)
	shallow, err := own.ask(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	listed, err := own.ask(ctx, "remote")
	if err != nil {
		return err
	}
	remotes := strings.Fields(listed)
	cause, fetch := fmt.Sprintf("the base %.200q is not a commit in this clone", ref), "git fetch "
	if known {
		cause = fmt.Sprintf("HEAD and %.200q have no merge base", ref)
	}
	if shallow == "true" {
		cause, fetch = cause+"; the clone is shallow", fetch+"--unshallow "
	} else if known || len(remotes) == 0 {
		return NoSpan(cause + "\nhint: --base takes the branch or commit that the change is to be merged into")
	}
	return NoSpan(cause + "\nhint: fetch it with: " + fetch + source(ref, remotes, known))
}

// source returns the remote and the refspec that bring ref in. A shell takes both as they are.
func source(ref string, remotes []string, known bool) string {
	plain := regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@=,-]*$`).MatchString
	name := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/remotes/"), "refs/heads/")
	if at := strings.IndexAny(name, "~^"); at >= 0 {
		name = name[:at]
	}
	remotes = slices.DeleteFunc(remotes, func(remote string) bool { return !plain(remote) })
	for _, remote := range remotes {
		if branch, ok := strings.CutPrefix(name, remote+"/"); ok && plain(branch) && branch != "HEAD" {
			return fmt.Sprintf("%s +refs/heads/%s:refs/remotes/%s", remote, branch, name)
		}
	}
	remote := "origin"
	if len(remotes) > 0 && !slices.Contains(remotes, remote) {
		remote = remotes[0]
	}
	switch {
	case gitfolder.IsID(name):
		return remote + " " + name
	case known || !plain(name) || strings.HasSuffix(name, "HEAD"):
		return remote
	}
	return fmt.Sprintf("%s %s:%[2]s", remote, name)
}
