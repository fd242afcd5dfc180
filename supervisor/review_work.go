package supervisor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/git"
)

// maxComparedSecret is the largest closed file that is compared with its commit. A larger one counts as changed.
const maxComparedSecret = 16 << 20

// snapshot returns a tree of the work on disk, and the changed files that git cannot read in the sandbox.
func (r *run) snapshot(ctx context.Context, head string, base []git.Blob, outputs []fs.FileInfo) (tree string, withheld []ProposedFile, err error) {
	sh := git.Shell(r.gitScript)
	tracked, untracked, err := sh.Uncommitted(ctx, head, base)
	if err != nil {
		return "", nil, err
	}
	var gone, present []string
	for i, name := range slices.Concat(tracked, untracked) {
		file := filepath.Join(r.Project.Root, name)
		info, err := os.Lstat(file)
		switch {
		case err != nil && os.IsPermission(err):
			withheld = append(withheld, ProposedFile{Path: name, Withheld: "it cannot be read"})
		case err != nil || !storable(file, info):
			gone = append(gone, name)
		case i >= len(tracked) && slices.ContainsFunc(outputs, func(out fs.FileInfo) bool { return os.SameFile(info, out) }):
		case strings.HasSuffix(name, "/"):
			withheld = append(withheld, ProposedFile{Path: strings.TrimSuffix(name, "/"), Withheld: "it is another git repository"})
		case !(&gitCall{run: r}).hidden(name):
			present = append(present, name)
		case !r.committed(ctx, head, name, info):
			withheld = append(withheld, ProposedFile{Path: name, Withheld: closedFile})
		}
	}
	tree, err = sh.Snapshot(ctx, head, gone, present)
	return tree, withheld, err
}

// storable reports whether git would see a file, a link or a submodule there.
func storable(file string, info fs.FileInfo) bool {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err != nil || dir != filepath.Dir(file) {
		return false
	}
	if info.IsDir() {
		_, err := os.Lstat(filepath.Join(file, ".git"))
		return err == nil
	}
	return info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0
}

// committed tells a closed file that was only touched, or copied with its checkout, from one that changed.
func (r *run) committed(ctx context.Context, head, name string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Size() > maxComparedSecret {
		return false
	}
	content, err := os.ReadFile(filepath.Join(r.Project.Root, name))
	return err == nil && git.Shell(r.gitScript).Holds(ctx, head, name, content)
}
