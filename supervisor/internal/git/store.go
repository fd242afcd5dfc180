package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	// emptyPack is the most that a pack without objects takes.
	emptyPack = 12 + sha256.Size
	// maxTips bounds the list of commits whose whole history the store is known to have.
	maxTips = 1000
)

// create makes the transfer's bare repository. Its objects lie in a store that only grows, so
// that transfers can share it without a lock, and history is copied from the workspace once.
func (t *Transfer) create(ctx context.Context) (err error) {
	format, shallow, err := t.workspace.shape(ctx)
	if err != nil {
		return err
	}
	// A history is whole only for one set of shallow commits.
	t.store = filepath.Join(t.host.Dir, fmt.Sprintf("objects-v1-%.8x", sha256.Sum256([]byte(format+shallow))))
	if err := os.MkdirAll(filepath.Join(t.store, "pack"), 0o700); err != nil {
		return err
	}
	if err := t.init(ctx, format, t.settings.user()); err != nil {
		return err
	}
	t.env = append(t.env, "GIT_OBJECT_DIRECTORY="+t.store)
	if shallow == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(t.dir, "shallow"), []byte(shallow), 0o600)
}

// shape returns the repository's hash function, and the commits at which a shallow clone is cut off.
func (w Workspace) shape(ctx context.Context) (format, shallow string, err error) {
	answer, err := w.Run.ask(ctx, "rev-parse", "--show-object-format", "--is-shallow-repository")
	format, cut, _ := strings.Cut(answer, "\n")
	if err != nil || cut != "true" {
		return format, "", err
	}
	roots, err := w.Run.ask(ctx, "rev-list", "--max-parents=0", "--all")
	return format, revisions(slices.Sorted(slices.Values(objectIDs(roots))), nil), err
}

// copyOut gives the transfer's repository these refs of the workspace.
func (t *Transfer) copyOut(ctx context.Context, wanted refs) error {
	noted, _ := os.ReadFile(filepath.Join(t.store, "tips")) // Without it, more is copied.
	had, err := t.workspace.Run.present(ctx, objectIDs(string(noted)))
	if err != nil {
		return err
	}
	missing := revisions(wanted.ids(), had)
	if err := t.move(ctx, t.workspace.Run, t.run, missing, "--revs"); err != nil {
		return err
	}
	// The pack came from the sandbox, and a gap in it must not be noted as whole.
	if _, err := t.run.feed(ctx, missing, "rev-list", "--objects", "--quiet", "--stdin"); err != nil {
		return err
	}
	if _, err := t.run.feed(ctx, wanted.updates(nil), "update-ref", "--stdin"); err != nil {
		return err
	}
	return t.note(wanted.ids(), had)
}

// copyIn gives the workspace the fresh refs, all or none.
func (t *Transfer) copyIn(ctx context.Context, fresh, old refs) error {
	w := t.workspace
	if err := t.move(ctx, t.run, w.Run, revisions(fresh.ids(), old.ids()), "--revs"); err != nil {
		return err
	}
	return w.change(ctx, fresh.updates(old), "update-ref", "--no-deref", "-m", "fetch", "--stdin")
}

// move carries objects over as the bytes of a pack, so that neither git opens the other's repository.
func (o *outside) move(ctx context.Context, source, target Runner, revisions string, options ...string) error {
	pack, err := os.CreateTemp(o.dir, "pack-")
	if err != nil {
		return err
	}
	defer pack.Close()
	args := append([]string{"pack-objects", "--stdout", "--quiet", "--delta-base-offset"}, options...)
	if err := source.quietly(ctx, Command{Args: args, Stdin: strings.NewReader(revisions), Stdout: pack}); err != nil {
		return err
	}
	size, err := pack.Seek(0, io.SeekCurrent)
	if err != nil || size <= emptyPack {
		return err
	}
	return target.quietly(ctx, Command{Args: []string{"index-pack", "--stdin"}, Write: true, Stdin: io.NewSectionReader(pack, 0, size)})
}

func (t *Transfer) note(tips, older []string) error {
	tips = append(tips, slices.DeleteFunc(older, func(id string) bool {
		_, found := slices.BinarySearch(tips, id)
		return found
	})...)
	text := revisions(tips[:min(len(tips), maxTips)], nil)
	return renameio.WriteFile(filepath.Join(t.store, "tips"), []byte(text), 0o600, renameio.WithTempDir(t.dir))
}
