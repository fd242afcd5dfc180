package container

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	engine "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

// maxCopy bounds what is sent to an engine for one run.
const maxCopy = 8 << 30

// carry fills volumes in place of mounts. A read-only volume cannot be filled, so each kind belongs to a
// container that never starts. It returns those as values for VolumesFrom, with any error too.
func (e *Engine) carry(ctx context.Context, p Plan, l layout, user string) (carriers []string, err error) {
	for _, mode := range []string{":ro", ""} {
		c := &copier{hidden: map[string]bool{}}
		for _, path := range slices.Concat(p.Description.Linux.MaskedPaths, p.Secrets) {
			c.hidden[path] = true
		}
		if _, err := fmt.Sscanf(user, "%d:%d", &c.uid, &c.gid); err != nil {
			return carriers, err
		}
		mounts := slices.DeleteFunc(slices.Clone(l.mounts), func(m mount.Mount) bool { return m.Type != mount.TypeBind || m.ReadOnly != (mode != "") })
		id, err := e.create(ctx, &engine.Config{Image: p.Image.ID, Entrypoint: []string{Program}}, &engine.HostConfig{NetworkMode: "none", Mounts: volumes(mounts)})
		if err != nil {
			return carriers, err
		}
		carriers = append(carriers, id+mode)
		archive, w := io.Pipe()
		go func() { w.CloseWithError(c.pack(w, mounts, p.Scratch)) }()
		err = e.api.CopyToContainer(ctx, id, "/", archive, engine.CopyToContainerOptions{})
		archive.Close()
		if err != nil {
			return carriers, err
		}
	}
	return carriers, nil
}

// volumes gives each mount a volume. A single file gets one for its folder, which keeps what the image has there.
func volumes(mounts []mount.Mount) (all []mount.Mount) {
	for _, m := range mounts {
		v := mount.Mount{Type: mount.TypeVolume, Target: m.Target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
		if info, err := os.Stat(m.Source); err == nil && !info.IsDir() {
			v.Target, v.VolumeOptions = filepath.Dir(m.Target), nil
		}
		if !slices.ContainsFunc(all, func(other mount.Mount) bool { return other.Target == v.Target }) {
			all = append(all, v)
		}
	}
	return all
}

type copier struct {
	archive  *tar.Writer
	hidden   map[string]bool
	uid, gid int
	size     int64
}

func (c *copier) pack(w io.Writer, mounts []mount.Mount, scratch string) error {
	c.archive = tar.NewWriter(w)
	for _, m := range mounts {
		// A root keeps a link that a writer makes meanwhile from leading the copy elsewhere.
		dir, name := m.Source, "."
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			dir, name = filepath.Split(dir)
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		// Caches start empty, since they would not come back.
		err = c.add(root, name, m.Target, m.ReadOnly || m.Target == scratch)
		root.Close()
		if err != nil {
			return err
		}
	}
	return c.archive.Close()
}

// add passes over what is hidden, gone, unreadable, or neither file, folder nor link.
func (c *copier) add(root *os.Root, name, target string, deep bool) error {
	info, err := root.Lstat(name)
	if err != nil || c.hidden[target] {
		return unlessUnreachable(err)
	}
	header := &tar.Header{Name: target[1:], Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Uid: c.uid, Gid: c.gid, Format: tar.FormatPAX}
	if info.Mode().Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = root.Readlink(name); err != nil {
			return unlessUnreachable(err)
		}
		return c.archive.WriteHeader(header)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unlessUnreachable(err)
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !os.SameFile(info, opened) {
		return err // it was swapped, perhaps for a link to a secret
	}
	if !info.IsDir() {
		return c.addFile(header, f, info.Size())
	}
	header.Typeflag = tar.TypeDir
	if err := c.archive.WriteHeader(header); err != nil || !deep {
		return err
	}
	names, err := f.Readdirnames(0)
	for i := 0; i < len(names) && err == nil; i++ {
		err = c.add(root, filepath.Join(name, names[i]), filepath.Join(target, names[i]), true)
	}
	return err
}

func (c *copier) addFile(header *tar.Header, f *os.File, size int64) error {
	if c.size += size; c.size > maxCopy {
		return fmt.Errorf("it is larger than %d GiB; use an engine that can mount it", maxCopy>>30)
	}
	header.Size = size
	if err := c.archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(c.archive, f, size); err != nil {
		return fmt.Errorf("%s changed or failed while it was copied: %w", f.Name(), err)
	}
	return nil
}

func unlessUnreachable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
