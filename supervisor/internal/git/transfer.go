package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// ownRemote is a name to which no remote.* setting of the user's is likely to apply.
const ownRemote = "cordon-transfer"

// Transfer is one fetch or push. Until Do, nothing has left the machine or changed in the workspace.
type Transfer struct {
	Address
	// Branch is empty for a fetch of all branches.
	Branch string
	// Commit is what a push sends, and empty for a fetch.
	Commit string

	workspace    Workspace
	host         Host
	remote       string
	program, dir string
	store        string
	env          []string
	run          Runner
}

// Prepare finds out where a fetch or a push would go. The caller must Close the Transfer.
func (w Workspace) Prepare(ctx context.Context, host Host, remote, branch string, push bool) (*Transfer, error) {
	t := &Transfer{Branch: branch, workspace: w, host: host, remote: remote}
	t.run = t.unconfined
	if err := t.prepare(ctx, push); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close removes the transfer's repository. Its objects stay for the next one.
func (t *Transfer) Close() { _ = os.RemoveAll(t.dir) }

func (t *Transfer) prepare(ctx context.Context, push bool) error {
	if err := t.create(ctx); err != nil {
		return err
	}
	key, raw, err := t.configured(ctx, push)
	if err != nil {
		return err
	}
	if push {
		if err := t.findCommit(ctx); err != nil {
			return err
		}
	}
	if err := t.aim(ctx, key, raw, push); err != nil {
		return fmt.Errorf("remote %s cannot be used: %w", t.remote, err)
	}
	return nil
}

// findCommit fixes what is pushed before the user is asked.
func (t *Transfer) findCommit(ctx context.Context) (err error) {
	if t.Branch == "" {
		if t.Branch, err = t.workspace.Run.ask(ctx, "branch", "--show-current"); err != nil || t.Branch == "" {
			return cmp.Or(err, errors.New(`HEAD is on no branch; give "branch", or create one with git_branch`))
		}
	}
	found, err := t.workspace.refs(ctx, "refs/heads/"+t.Branch)
	if t.Commit = found["refs/heads/"+t.Branch]; t.Commit == "" {
		return cmp.Or(err, fmt.Errorf("there is no local branch %q with a commit", t.Branch))
	}
	return err
}

// aim judges the URL as the user's own insteadOf settings leave it.
func (t *Transfer) aim(ctx context.Context, key, raw string, push bool) error {
	set := func(key, url string) (string, error) {
		if _, err := t.run.ask(ctx, "config", "--", "remote."+ownRemote+"."+key, url); err != nil {
			return "", err
		}
		return t.run.ask(ctx, slices.Concat([]string{"remote", "get-url", "--all"}, when(push, "--push"), []string{ownRemote})...)
	}
	rewritten, err := set(key, raw)
	if err != nil {
		return err
	}
	if t.Address, err = t.host.address(rewritten); err != nil || t.protocol != "file" {
		return err
	}
	if again, err := set(key, t.URL); err != nil || again != t.URL {
		return cmp.Or(err, fmt.Errorf("the user's git configuration rewrites its real path, %s", t.URL))
	}
	return nil
}

// Do makes the transfer.
func (t *Transfer) Do(ctx context.Context) error {
	if err := t.checkConfiguration(ctx); err != nil {
		return err
	}
	tracking := "refs/remotes/" + t.remote + "/"
	if t.Commit != "" {
		return t.push(ctx, tracking)
	}
	return t.fetch(ctx, tracking)
}

func (t *Transfer) push(ctx context.Context, tracking string) error {
	w, branch := t.workspace, "refs/heads/"+t.Branch
	if err := t.copyOut(ctx, refs{branch: t.Commit}); err != nil {
		return err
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

func (t *Transfer) fetch(ctx context.Context, tracking string) error {
	w := t.workspace
	old, err := w.refs(ctx, tracking, "refs/tags/")
	if err != nil {
		return err
	}
	if err := t.copyOut(ctx, old); err != nil {
		return err
	}
	branch := cmp.Or(t.Branch, "*")
	args := slices.Concat([]string{"fetch", "--no-prune", "--no-recurse-submodules"}, when(t.Branch != "", "--no-tags"),
		[]string{ownRemote, "+refs/heads/" + branch + ":" + tracking + branch})
	if err := t.run(ctx, Command{Args: args, Stdout: w.Out}); err != nil {
		return err
	}
	fresh, err := t.run.refs(ctx, tracking, "refs/tags/")
	if err != nil {
		return err
	}
	maps.DeleteFunc(fresh, func(name, id string) bool { return old[name] == id || name == tracking+"HEAD" })
	if len(fresh) == 0 {
		fmt.Fprintln(w.Out, "Already up to date.")
		return nil
	}
	if err := t.copyIn(ctx, fresh, old); err != nil {
		return fmt.Errorf("the workspace was not updated: %w", err)
	}
	return nil
}

// String says, for an approval and the trace, what would go where.
func (t *Transfer) String() string {
	if t.Commit != "" {
		return fmt.Sprintf("push %s (%.12s) to %s", t.Branch, t.Commit, t.URL)
	}
	return strings.Join(slices.Concat([]string{"fetch"}, when(t.Branch != "", t.Branch), []string{"from", t.URL}), " ")
}
