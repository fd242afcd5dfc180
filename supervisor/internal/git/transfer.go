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

	*outside
	workspace     Workspace
	remote, store string
}

// Prepare finds out where a fetch or a push would go. The caller must Close the Transfer.
func (w Workspace) Prepare(ctx context.Context, host Host, remote, branch string, push bool) (*Transfer, error) {
	o, err := host.openOutside(ctx)
	if err != nil {
		return nil, err
	}
	t := &Transfer{Branch: branch, outside: o, workspace: w, remote: remote}
	if err := t.prepare(ctx, push); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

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
	found, err := t.workspace.Run.refs(ctx, "refs/heads/"+t.Branch)
	if t.Commit = found["refs/heads/"+t.Branch]; t.Commit == "" {
		return cmp.Or(err, fmt.Errorf("there is no local branch %q with a commit", t.Branch))
	}
	return err
}

// aim judges the URL as the user's own insteadOf settings leave it, and then makes that the only one.
func (t *Transfer) aim(ctx context.Context, key, raw string, push bool) error {
	user, remote := t.settings.user(), "remote."+ownRemote+"."
	// Git knows a remote for get-url only from the repository's own file.
	if err := os.WriteFile(t.dir+"/aim", []byte(settings{{name: remote + key, value: raw}}.String()), 0o600); err != nil {
		return err
	}
	if _, err := t.run.ask(ctx, "config", "include.path", "aim"); err != nil {
		return err
	}
	url, err := t.run.ask(ctx, slices.Concat([]string{"remote", "get-url", "--all"}, when(push, "--push"), []string{ownRemote})...)
	if err != nil {
		return err
	}
	if t.Address, err = t.host.address(url); err != nil {
		return err
	}
	switch t.protocol {
	case "file":
		url, err = t.URL, t.checkFolderRemote(ctx, t.URL)
	case "ssh":
		err = t.host.checkSSH(t.host.absolute("~/.ssh/config"), 0)
	}
	t.env = append(t.env, "GIT_ALLOW_PROTOCOL="+t.protocol)
	// LFS would take its store's name for a remote folder's too.
	user = slices.DeleteFunc(user, func(s setting) bool { return strings.HasPrefix(s.name, "url.") || s.name == "lfs.storage" })
	return cmp.Or(err, t.use(user), os.WriteFile(t.dir+"/aim", []byte(settings{{name: remote + "url", value: url}}.String()), 0o600))
}

// Do makes the transfer.
func (t *Transfer) Do(ctx context.Context) error {
	tracking := "refs/remotes/" + t.remote + "/"
	if t.Commit != "" {
		return t.push(ctx, tracking)
	}
	return t.fetch(ctx, tracking)
}

func (t *Transfer) fetch(ctx context.Context, tracking string) error {
	w := t.workspace
	old, err := w.Run.refs(ctx, tracking, "refs/tags/")
	if err != nil {
		return err
	}
	// The answer came from the sandbox, and a ref elsewhere, such as refs/replace, would change what git does outside.
	maps.DeleteFunc(old, func(name, _ string) bool {
		return !strings.HasPrefix(name, tracking) && !strings.HasPrefix(name, "refs/tags/")
	})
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
