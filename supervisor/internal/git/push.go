package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/sandbox/gitfolder"
)

// prePushScript runs the hook where git would find it. The first line stops it where Cordon stops commits,
// as when the hooks are out of reach. The second is for hooks that the configuration defines.
const prePushScript = `
git config --type=bool --get-all commit.gpgsign >/dev/null || [ $? = 1 ] || exit
git config --get-regexp '^hook\..*\.event$' '^pre-push$' >/dev/null && {
	cat >"$HOME/pre-push.$$" && exec git hook run --to-stdin="$HOME/pre-push.$$" pre-push -- "$@"
	exit 1
}
hook=$(git rev-parse --git-path hooks/pre-push) || exit
case $hook in /*) ;; *) hook=./$hook ;; esac
[ ! -x "$hook" ] || exec "$hook" "$@"
`

func (t *Transfer) push(ctx context.Context, tracking string) error {
	w, branch := t.workspace, "refs/heads/"+t.Branch
	if err := t.copyOut(ctx, refs{branch: t.Commit}); err != nil {
		return err
	}
	theirs, err := t.remoteBranches(ctx)
	if err != nil {
		return err
	}
	if err := t.prePush(ctx, branch, theirs[branch]); err != nil {
		return fmt.Errorf("nothing was pushed: the pre-push hook, which runs in the sandbox, failed or could not run: %w", err)
	}
	if err := t.uploadLFS(ctx, theirs, tracking); err != nil {
		return fmt.Errorf("nothing was pushed: %w", err)
	}
	args := []string{"push", "--no-follow-tags", "--recurse-submodules=no", ownRemote, branch + ":" + branch}
	if err := t.run(ctx, Command{Args: args, Stdout: w.Out}); err != nil {
		return err
	}
	if err := w.change(ctx, "", "update-ref", "--no-deref", "-m", "update by push", tracking+t.Branch, t.Commit); err != nil {
		return fmt.Errorf("the push succeeded, but %s was not updated: %w", tracking+t.Branch, err)
	}
	return nil
}

func (t *Transfer) remoteBranches(ctx context.Context) (refs, error) {
	answer, err := t.run.ask(ctx, "ls-remote", "--heads", ownRemote)
	found := refs{}
	for _, line := range split(answer, '\n') {
		if id, name, _ := strings.Cut(line, "\t"); gitfolder.IsID(id) {
			found[name] = id
		}
	}
	return found, err
}

// prePush gives the hook what git would. LFS's own hook has no network here, and uploadLFS does its work.
func (t *Transfer) prePush(ctx context.Context, branch, old string) error {
	update := fmt.Sprintf("%s %s %s %s\n", branch, t.Commit, branch, cmp.Or(old, strings.Repeat("0", len(t.Commit))))
	if old == t.Commit {
		update = ""
	}
	return t.workspace.Run(ctx, Command{
		Script: prePushScript, Args: []string{t.remote, t.URL}, Env: []string{"GIT_LFS_SKIP_PUSH=1"},
		Write: true, Stdin: strings.NewReader(update), Stdout: t.workspace.Out,
	})
}

// boundary returns the newest of the pushed commit's ancestors that the remote has. Where one of its branches
// has moved beyond what the workspace knows, the remote-tracking branch stands in for it, as it does for LFS.
func (t *Transfer) boundary(ctx context.Context, theirs refs, tracking string) ([]string, error) {
	w := t.workspace
	known, err := w.Run.present(ctx, theirs.ids())
	if err != nil {
		return nil, err
	}
	tracked, err := w.Run.refs(ctx, tracking)
	if err != nil {
		return nil, err
	}
	had := slices.Clone(known)
	for name, id := range theirs {
		_, found := slices.BinarySearch(known, id)
		if last := tracked[tracking+strings.TrimPrefix(name, "refs/heads/")]; !found && last != "" {
			had = append(had, last)
		}
	}
	answer, err := w.Run.feed(ctx, revisions([]string{t.Commit}, had), "rev-list", "--boundary", "--stdin")
	if answer == "" {
		return []string{t.Commit}, err
	}
	var edge []string
	for _, line := range split(answer, '\n') {
		if id, ok := strings.CutPrefix(line, "-"); ok && gitfolder.IsID(id) {
			edge = append(edge, id)
		}
	}
	return edge, err
}
