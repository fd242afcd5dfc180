package docker

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/policy"
)

// layout is where the host's files appear in a container, and which do not.
type layout struct {
	mounts []mount.Mount
	masks  []string
}

// arrange drops the mounts that another one covers, and the masks of what is not mounted at all.
func arrange(described []specs.Mount, hidden []string) (l layout) {
	var wanted []mount.Mount
	for _, m := range described {
		if m.Type == "bind" {
			wanted = append(wanted, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Destination, ReadOnly: slices.Contains(m.Options, "ro")})
		}
	}
	for _, path := range hidden {
		// A mask would also cover the mounts beneath it, which an empty folder does not.
		if slices.ContainsFunc(wanted, func(m mount.Mount) bool {
			return m.Type == mount.TypeBind && m.Target != path && policy.Within(m.Target, path)
		}) {
			wanted = append(wanted, mount.Mount{Type: mount.TypeTmpfs, Target: path, ReadOnly: true})
		}
	}
	slices.SortStableFunc(wanted, func(a, b mount.Mount) int { return strings.Compare(a.Target, b.Target) })
	for _, m := range wanted {
		outer := l.holder(m.Target)
		switch shown := shows(outer); {
		case m.Type == mount.TypeTmpfs && !shown:
		case outer != nil && outer.Target == m.Target && m.Type == mount.TypeTmpfs:
			*outer = m
		case outer != nil && outer.Target == m.Target:
			outer.ReadOnly = outer.ReadOnly && m.ReadOnly
		case m.Type == mount.TypeTmpfs, !shown, m.Source != m.Target, outer.ReadOnly && !m.ReadOnly:
			l.mounts = append(l.mounts, m)
		}
	}
	for _, path := range hidden {
		if shows(l.holder(path)) {
			l.masks = append(l.masks, path)
		}
	}
	return l
}

// shows reports whether a mount has the host's files at their own paths, unlike one of the run's own folders.
func shows(m *mount.Mount) bool { return m != nil && m.Type == mount.TypeBind && m.Source == m.Target }

// furnish makes the mount points and links that lie in the run's own folders. The engine would
// make the first as root, and the second are hidden there from the image.
func (l layout) furnish(links map[string]string) (err error) {
	for _, m := range l.mounts {
		err = errors.Join(err, l.inOwn(m.Target, func(own *os.Root, name string) error {
			if isFile(m.Source) {
				return own.WriteFile(name, nil, 0o600)
			}
			return own.MkdirAll(name, 0o700)
		}))
	}
	for path, text := range links {
		_ = l.inOwn(path, func(own *os.Root, name string) error { return own.Symlink(text, name) }) // What is there stays.
	}
	return err
}

// inOwn makes the folders above a path and calls f, if the path lies in one of the run's own folders.
func (l layout) inOwn(path string, f func(own *os.Root, name string) error) error {
	outer := l.holder(filepath.Dir(path))
	if outer == nil || outer.Type != mount.TypeBind || shows(outer) {
		return nil
	}
	own, err := os.OpenRoot(outer.Source)
	if err != nil {
		return err
	}
	defer own.Close()
	name := path[len(outer.Target)+1:]
	if err := own.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return f(own, name)
}

// holder returns the innermost mount that is or holds path, or nil.
func (l layout) holder(path string) *mount.Mount {
	for i := range slices.Backward(l.mounts) {
		if policy.Within(path, l.mounts[i].Target) {
			return &l.mounts[i]
		}
	}
	return nil
}
