package supervisor

import (
	"context"
	"strings"

	"github.com/cordon/cordon/sandbox"
)

// hasObjects asks git, in the sandbox and read-only, whether a git folder has some objects and all that they need.
func (r *run) hasObjects(ctx context.Context, call, folder string, ids []string) bool {
	var input strings.Builder
	for _, id := range ids {
		input.WriteString(id + "\n")
	}
	result, err := r.box.Run(ctx, sandbox.Command{
		ID: call, Stdin: strings.NewReader(input.String()), Timeout: gitTimeout, Env: []string{"GIT_NO_LAZY_FETCH=1"},
		// The commit graph would answer for commits that have gone.
		Args: []string{"git", "--git-dir=" + folder, "-c", "core.commitGraph=false", "rev-list", "--quiet", "--objects", "--stdin", "--not", "--all"},
	})
	return err == nil && result.ExitCode == 0
}
