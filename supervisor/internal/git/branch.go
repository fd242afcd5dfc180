package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cordon/cordon/policy"
)

// Branches lists the local and the remote-tracking branches.
func (w Workspace) Branches(ctx context.Context) error {
	return w.show(ctx, "branch", "--list", "--all", "--verbose", "--no-color")
}

// Create makes a branch. It gets no upstream, since git keeps that in its protected configuration.
func (w Workspace) Create(ctx context.Context, name, start string) error {
	start = cmp.Or(start, "HEAD")
	if err := w.change(ctx, "", "branch", "--no-track", "--", name, start); err != nil {
		return err
	}
	fmt.Fprintf(w.Out, "Created branch %s at %s.\n", name, start)
	return nil
}

// Delete removes a merged branch.
func (w Workspace) Delete(ctx context.Context, name string) error {
	// Git also tries to rewrite its configuration, and complains although the branch is gone.
	err := w.Run.quietly(ctx, Command{Args: []string{"branch", "--delete", "--", name}, Write: true, Stdout: w.Out})
	if err == nil {
		fmt.Fprintln(w.Out, "Its settings, if it had any, stay in git's configuration.")
	}
	return err
}

// Switch checks out a branch. A new one begins at start, or else at its namesake on the one remote that has it, or else at HEAD.
func (w Workspace) Switch(ctx context.Context, name, start string) error {
	local, err := w.refs(ctx, "refs/heads/"+name)
	if err != nil {
		return err
	}
	if id := local["refs/heads/"+name]; id != "" && start == "" {
		return w.switchTo(ctx, id, "--no-guess", name)
	}
	if start == "" {
		remote, err := w.refs(ctx, "refs/remotes/*/"+name)
		if err != nil {
			return err
		}
		if len(remote) == 1 {
			start = remote.names()[0]
		}
	}
	if start == "" {
		return w.change(ctx, "", "switch", "--no-track", "--create", name)
	}
	return w.switchTo(ctx, start, "--no-track", "--create", name, start)
}

// switchTo looks first, because git that is refused one file leaves the switch half done.
func (w Workspace) switchTo(ctx context.Context, target string, args ...string) error {
	head, err := w.Run.find(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	if err != nil {
		return err
	}
	list := []string{"diff", "--name-only", "--no-renames", "-z", head, target, "--"}
	if head == "" {
		list = []string{"ls-tree", "-r", "--name-only", "-z", target}
	}
	names, err := w.Run.files(ctx, list...)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(names, func(name string) bool { return policy.Protected(name) != "" || w.Hidden(name) }); i >= 0 {
		return fmt.Errorf("not switched: that would change %q, a protected, secret or denied file; only the user can make this switch", names[i])
	}
	return w.change(ctx, "", append([]string{"switch", "--no-recurse-submodules"}, args...)...)
}
