package docker

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/cordon/cordon/policy"
)

// copyIn fills volumes in place of mounts. A read-only volume cannot be filled, so each kind belongs to a
// container that never starts. It returns those as values for VolumesFrom, with any error too.
func (e *engine) copyIn(ctx context.Context, p recipe, l layout, user string) (holders []string, err error) {
	c := &copier{hidden: map[string]bool{}}
	for _, path := range slices.Concat(p.Description.Linux.MaskedPaths, p.Secrets) {
		c.hidden[path] = true
	}
	if _, err := fmt.Sscanf(user, "%d:%d", &c.uid, &c.gid); err != nil {
		return nil, err
	}
	binds := slices.DeleteFunc(slices.Clone(l.mounts), func(m mount.Mount) bool { return m.Type != mount.TypeBind })
	for _, mode := range []string{":ro", ""} {
		mounts := slices.DeleteFunc(slices.Clone(binds), func(m mount.Mount) bool { return m.ReadOnly != (mode != "") })
		id, err := e.create(ctx, &api.Config{Image: p.Image.ID, Entrypoint: []string{programPath}, User: user},
			&api.HostConfig{NetworkMode: "none", Mounts: volumes(mounts)})
		if err != nil {
			return holders, err
		}
		holders = append(holders, id+mode)
		for _, m := range mounts {
			// Caches start empty, since they would not come back.
			if err := e.fill(ctx, id, c, m, m.ReadOnly || m.Target == p.Scratch, binds); err != nil {
				return holders, err
			}
		}
	}
	return holders, nil
}

func (e *engine) fill(ctx context.Context, id string, c *copier, m mount.Mount, deep bool, all []mount.Mount) error {
	// Docker gives a volume its owner only when it is named from above; Podman finds it only when it is the destination.
	volume := volumeFor(m).Target
	if c.base = "/"; e.podman {
		c.base = volume
	}
	var inner []string
	for _, other := range all {
		if path := volumeFor(other).Target; path != volume && policy.Within(path, volume) && other.ReadOnly != m.ReadOnly {
			inner = append(inner, path)
		}
	}
	archive, w := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		w.CloseWithError(c.pack(w, m, deep, inner))
	}()
	err := e.api.CopyToContainer(ctx, id, c.base, archive, api.CopyToContainerOptions{})
	archive.Close()
	<-packed
	return err
}

func volumes(mounts []mount.Mount) (all []mount.Mount) {
	for _, m := range mounts {
		if v := volumeFor(m); !slices.ContainsFunc(all, func(other mount.Mount) bool { return other.Target == v.Target }) {
			all = append(all, v)
		}
	}
	return all
}

// volumeFor gives a single file a volume for its folder, which keeps what the image has there.
func volumeFor(m mount.Mount) mount.Mount {
	if isFile(m.Source) {
		return mount.Mount{Type: mount.TypeVolume, Target: filepath.Dir(m.Target)}
	}
	return mount.Mount{Type: mount.TypeVolume, Target: m.Target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
