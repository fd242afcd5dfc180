package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
)

// In returns the Shell of a submodule, which has a scratch folder of its own. Open readies it.
func (sh Shell) In(dir string) Shell {
	enter := fmt.Sprintf(`cd "./$1" && shift && export TMPDIR="$TMPDIR/%.8x" && mkdir -p "$TMPDIR" || exit 128`+"\n", sha256.Sum256([]byte(dir)))
	return func(ctx context.Context, c Command) error {
		c.Args = slices.Concat([]string{enter + c.Args[0], dir}, c.Args[1:])
		return sh(ctx, c)
	}
}

// Open readies a submodule's Shell. It returns the commit from, or the empty tree if from is empty.
func (sh Shell) Open(ctx context.Context, from string) (string, error) {
	if _, err := sh.script(makePlain).ask(ctx, "init"); err != nil || from != "" {
		return from, err
	}
	return sh.script(plainGit).ask(ctx, "mktree")
}

// Submodules returns the commit of each submodule in a tree, by path.
func (sh Shell) Submodules(ctx context.Context, tree string) (map[string]string, error) {
	// With -d, git leaves out files and keeps submodules.
	entries, err := sh.list(ctx, "commit", "-d", tree)
	commits := map[string]string{}
	for _, entry := range entries {
		commits[entry.Path] = entry.id
	}
	return commits, err
}
