package view

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// root is a root file system under construction.
type root struct {
	fd int
	// layers holds the copies of the layers' folders, by destination.
	layers map[string]int
}

// enter builds a tier's root and makes it the calling thread's. The machine's own mounts are then gone.
func enter(s *wire.Setup, tier *wire.Tier) error {
	layers, err := copyLayers(s, tier)
	if err != nil {
		return err
	}
	fd, err := newFileSystem("tmpfs", []string{"mode=755"})
	if err == nil {
		defer unix.Close(fd)
		// Paths that start at the old root do not lead into what is mounted over it, so every source stays in reach.
		err = unix.MoveMount(fd, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return withheld("mount a root", err)
	}
	r := root{fd, layers}
	for _, m := range needed(tier.Mounts) {
		if err := r.mount(m); err != nil && m.Type != "bind" {
			return withheld("mount "+m.Destination, err)
		} else if err != nil {
			return fmt.Errorf("mount %s: %w", m.Destination, err)
		}
	}
	for name, text := range s.Links {
		if err := r.link(name, text); err != nil {
			return fmt.Errorf("link %s: %w", name, err)
		}
	}
	return withheld("change the root", r.pivot())
}

// copyLayers takes what a tier needs of the layers, and unmounts the rest before any grant can bring it along.
func copyLayers(s *wire.Setup, tier *wire.Tier) (map[string]int, error) {
	if s.Layers == nil {
		return nil, nil
	}
	copies := map[string]int{}
	for _, m := range tier.Mounts {
		if !s.Layers.Made(m.Source) {
			continue
		}
		// A folder of the user's that has gone since it was found is left out.
		if tree, err := copyTree(m.Source); err == nil {
			copies[m.Destination] = tree
		} else if !errors.Is(err, unix.ENOENT) {
			return nil, fmt.Errorf("mount %s: %w", m.Destination, err)
		}
	}
	return copies, s.Layers.Unmount()
}

// needed leaves out each grant that lies in another which opens as much, since no rename crosses a mount or moves one.
func needed(mounts []specs.Mount) (kept []specs.Mount) {
	for _, m := range mounts {
		var outer specs.Mount
		for _, earlier := range kept {
			if policy.Within(m.Destination, earlier.Destination) {
				outer = earlier
			}
		}
		covered := outer.Type == "bind" && outer.Source == outer.Destination && m.Source == m.Destination
		if !covered || slices.Contains(outer.Options, "ro") && slices.Contains(m.Options, "rw") {
			kept = append(kept, m)
		}
	}
	return kept
}

func (r root) pivot() error {
	if err := errors.Join(makeReadOnly(r.fd, 0), unix.Fchdir(r.fd)); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is taken off.
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

func (r root) mount(m specs.Mount) error {
	var tree int
	var err error
	if copied, ok := r.layers[m.Destination]; ok {
		tree = copied
	} else if m.Type == "bind" {
		tree, err = copyTree(m.Source)
	} else {
		tree, err = newFileSystem(m.Type, m.Options)
	}
	// As with Landlock, a grant of what is missing, or has become a link, opens nothing.
	if m.Type == "bind" && slices.Contains([]error{unix.ENOENT, unix.EACCES, unix.ENOTDIR, unix.ELOOP}, err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(tree)
	var st unix.Stat_t
	if err := unix.Fstat(tree, &st); err != nil {
		return err
	}
	if slices.Contains(m.Options, "ro") {
		if err := makeReadOnly(tree, unix.AT_RECURSIVE); err != nil {
			return err
		}
	}
	place, err := r.place(m.Destination, st.Mode&unix.S_IFMT == unix.S_IFDIR)
	if err != nil {
		return err
	}
	defer unix.Close(place)
	return unix.MoveMount(tree, "", place, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// makeReadOnly also cuts a tree off from the machine's later mounts, which would arrive writable.
func makeReadOnly(tree int, flags uint) error {
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE})
}

// copyTree returns a detached copy of the mounts at and beneath a real path.
func copyTree(source string) (int, error) {
	fd, err := openDirect(unix.AT_FDCWD, source)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	return unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
}

// newFileSystem takes those of the options that have a value.
func newFileSystem(kind string, options []string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	for _, option := range options {
		if key, value, ok := strings.Cut(option, "="); ok {
			err = errors.Join(err, unix.FsconfigSetString(context, key, value))
		}
	}
	if err := errors.Join(err, unix.FsconfigCreate(context)); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC)
}

func openDirect(dir int, name string) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// place opens an absolute path in the root, and makes what is missing of it.
// It follows no link, since an earlier command of the session may have left one in /tmp.
func (r root) place(name string, folder bool) (int, error) {
	fd, err := openDirect(r.fd, "."+name)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := r.place(path.Dir(name), true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if folder {
		err = unix.Mkdirat(parent, path.Base(name), 0o700)
	} else {
		err = unix.Mknodat(parent, path.Base(name), unix.S_IFREG|0o600, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) { // The other tier shares /tmp.
		return -1, err
	}
	return openDirect(parent, path.Base(name))
}

// link leaves alone what is there already, such as the git configuration in the run's home.
func (r root) link(name, text string) error {
	parent, err := r.place(path.Dir(name), true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	if err := unix.Symlinkat(text, parent, path.Base(name)); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}
