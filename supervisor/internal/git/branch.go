package git

import (
	"cmp"
	"context"
	"fmt"
)

// Branches lists the local and the remote-tracking branches.
func (w Workspace) Branches(ctx context.Context) error {
	return w.show(ctx, "branch", "--list", "--all", "--verbose", "--no-color")
}

// Create makes a branch. It gets no upstream.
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
	local, err := w.Run.refs(ctx, "refs/heads/"+name)
	if err != nil {
		return err
	}
	if local["refs/heads/"+name] != "" && start == "" {
		return w.change(ctx, "", "switch", "--no-recurse-submodules", "--no-guess", name)
	}
	if start == "" {
		remote, err := w.Run.refs(ctx, "refs/remotes/*/"+name)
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
	return w.change(ctx, "", "switch", "--no-recurse-submodules", "--no-track", "--create", name, start)
}
