package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git's own hash.
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy/text"
)

// listUntracked goes by the user's own ignore files and the patterns on its input, and by no .gitignore on disk.
const listUntracked = `{
	cat "$(git --git-dir=.git config --path core.excludesFile || echo "$HOME/.config/git/ignore")"; echo
	cat "$(git --git-dir=.git rev-parse --git-path info/exclude)"; echo
	cat
} > "$TMPDIR/review.ignore" 2> /dev/null
LC_ALL=C exec git --git-dir=.git "$@" --exclude-from="$TMPDIR/review.ignore"`

// Work is the paths that may hold uncommitted work.
type Work struct {
	// Tracked may differ on disk from the last commit.
	Tracked []string
	// Staged differ in the index from both the last commit and the start of the change.
	Staged []string
	// Sparse are marked skip-worktree, so one that is missing was not deleted.
	Sparse []string
	// Untracked are those that the base does not ignore.
	Untracked []string
	// Unlisted are folders that git could not open, so any work in them is missing above.
	Unlisted []string
}

// Uncommitted lists the work since head, in a change that starts at the tree from.
func (sh Shell) Uncommitted(ctx context.Context, from, head string, base []Blob) (w Work, err error) {
	ignores := slices.DeleteFunc(slices.Clone(base), func(b Blob) bool { return b.Link || path.Base(b.Path) != ".gitignore" })
	if err := sh.fill(ctx, ignores); err != nil {
		return w, err
	}
	if w.Untracked, w.Unlisted, err = sh.untracked(ctx, rootedPatterns(ignores)); err != nil {
		return w, err
	}
	own := sh.script(ownGit)
	if w.Tracked, err = own.files(ctx, "diff-index", "--name-only", "--no-renames", "--ignore-submodules=dirty", "-z", head, "--"); err != nil {
		return w, err
	}
	if w.Staged, err = sh.staged(ctx, from, head); err != nil {
		return w, err
	}
	// Git does not look at a file that is marked skip-worktree (S) or assume-unchanged (a small letter).
	marked, err := own.files(ctx, "ls-files", "-v", "-z")
	for _, entry := range marked {
		switch mark, name, _ := strings.Cut(entry, " "); mark {
		case "S", "s":
			w.Sparse = append(w.Sparse, name)
		case "h":
			w.Tracked = append(w.Tracked, name)
		}
	}
	return w, err
}

// untracked also returns the folders that git passed over, which it tells of only in warnings.
func (sh Shell) untracked(ctx context.Context, ignored string) (files, unlisted []string, err error) {
	warnings := &bounded{limit: maxAnswer}
	list := Runner(func(ctx context.Context, c Command) error {
		c.Stderr = io.MultiWriter(c.Stderr, warnings)
		return sh.script(listUntracked)(ctx, c)
	})
	others, err := list.feed(ctx, ignored, "ls-files", "--others", "-z")
	for _, m := range regexp.MustCompile(`(?s)could not open directory '(.*?)/': `).FindAllStringSubmatch(warnings.text.String(), -1) {
		unlisted = append(unlisted, m[1])
	}
	return split(others, 0), unlisted, err
}

func (sh Shell) staged(ctx context.Context, from, head string) ([]string, error) {
	since := func(tree string) ([]string, error) {
		return sh.script(ownGit).files(ctx, "diff-index", "--cached", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", tree, "--")
	}
	staged, err := since(head)
	if err != nil || len(staged) == 0 {
		return nil, err
	}
	changed, err := since(from)
	return slices.DeleteFunc(staged, func(name string) bool {
		_, found := slices.BinarySearch(changed, name)
		return !found
	}), err
}

// rootedPatterns rewrites ignore files of any depth as one for the root, in which the deeper ones win.
func rootedPatterns(files []Blob) string {
	slices.SortStableFunc(files, func(a, b Blob) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")
	var all strings.Builder
	for _, f := range files {
		dir := "/" + escape.Replace(strings.TrimSuffix(f.Path, ".gitignore"))
		for line := range strings.Lines(text.Decode(f.Text)) {
			pattern, negated := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "!")
			bare := strings.TrimRight(pattern, " /")
			if bare == "" || line[0] == '#' {
				continue
			}
			if !strings.Contains(bare, "/") {
				pattern = "**/" + pattern
			}
			if negated {
				all.WriteString("!")
			}
			all.WriteString(dir + strings.TrimPrefix(pattern, "/") + "\n")
		}
	}
	return all.String()
}

// Snapshot returns the tree of head without some paths, and with others as they are on disk. It is stored in scratch.
func (sh Shell) Snapshot(ctx context.Context, head string, gone, present []string) (string, error) {
	if len(gone)+len(present) == 0 {
		return head, nil
	}
	plain := sh.script(plainGit)
	if _, err := plain.ask(ctx, "read-tree", head); err != nil {
		return "", err
	}
	if _, err := plain.feed(ctx, strings.Join(gone, "\x00"), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if _, err := plain.feed(ctx, strings.Join(present, "\x00"), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return "", err
	}
	return plain.ask(ctx, "write-tree", "--missing-ok")
}

// Holds reports whether a commit has exactly that content at a path, without showing the content to git.
func (sh Shell) Holds(ctx context.Context, commit, name string, content []byte) bool {
	id, err := sh.script(plainGit).find(ctx, "rev-parse", "--quiet", "--verify", commit+":"+name)
	blob := append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...)
	return err == nil && (id == fmt.Sprintf("%x", sha256.Sum256(blob)) || id == fmt.Sprintf("%x", sha1.Sum(blob))) //nolint:gosec // Git's own hash.
}
