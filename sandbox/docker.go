package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"

	"github.com/cordon/cordon/sandbox/internal/container"
	"github.com/cordon/cordon/sandbox/internal/host"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// startContainer runs the worker in a container, on mounts or, where a reader's engine cannot see them, on copies.
func (b *Box) startContainer(ctx context.Context, g grants) (err error) {
	if b.spec.Image == "" && runtime.GOOS != "linux" {
		return errors.New("--image is required, since only a Linux host can lend a container its programs")
	}
	if b.engine, err = container.Connect(ctx); err != nil {
		return err
	}
	// A leftover that stays is no reason to refuse this run.
	b.sweeping.Go(func() { _ = b.engine.Sweep(ctx) })
	plan := container.Plan{Skeleton: b.spec.Image == "", Workspace: b.spec.Workspace.root, Scratch: b.scratch, Complaints: &b.complaints}
	var h *host.Host
	if plan.Image, h, err = b.image(ctx); err != nil {
		return err
	}
	memory, cores := b.engine.Size()
	if plan.Description, err = b.prepare(g, h, machine{memory, cores}); err != nil {
		return err
	}
	c, err := b.engine.Start(ctx, plan)
	if errors.Is(err, container.ErrUnseen) {
		c, err = b.startOnCopy(ctx, &plan, err)
	}
	if err != nil {
		return err
	}
	b.stream, b.shell, b.enforcement = c, c.Shell, b.containment(plan)
	if !plan.Skeleton {
		b.setup.Read = append(b.setup.Read, c.Own...)
		b.setup.Closed = mounted(b.setup.Closed, plan.Description)
	}
	if b.setup.ABI = b.spec.maxABI; b.spec.noLandlock {
		b.setup.ABI = wire.NoLandlock
	}
	return nil
}

// image returns the root file system, and what is taken from the host beside it.
func (b *Box) image(ctx context.Context) (container.Image, *host.Host, error) {
	h := b.spec.Workspace.host
	if b.spec.Image == "" {
		links := maps.Clone(h.Links)
		maps.DeleteFunc(links, func(path, _ string) bool { return innermost(path, h.Read, kernelFolders) != "" })
		image, err := b.engine.Skeleton(ctx, links)
		return image, h, err
	}
	image, err := b.engine.Pulled(ctx, b.spec.Image, func(line string) {
		if b.spec.Progress != nil {
			b.spec.Progress(line)
		}
	})
	return image, h.InImage(image.Env), err
}

func (b *Box) startOnCopy(ctx context.Context, plan *container.Plan, unseen error) (*container.Container, error) {
	switch {
	case b.spec.Write:
		return nil, fmt.Errorf("%w, so a writer's changes would not reach the workspace; use an engine that shares "+
			"the workspace, TMPDIR and Cordon's own files, or a read-only profile with --image", unseen)
	case plan.Skeleton:
		return nil, fmt.Errorf("%w, so --image is required", unseen)
	}
	found, err := b.spec.Workspace.survey()
	if err != nil {
		return nil, err
	}
	plan.Copy, plan.Secrets = true, found.Secrets
	return b.engine.Start(ctx, *plan)
}

func (b *Box) containment(plan container.Plan) Enforcement {
	e := Enforcement{Backend: Docker, Image: plan.Image.Name, ImageDigest: plan.Image.Digest, Workspace: "read-only mount", Limits: "watched"}
	if b.spec.Write {
		e.Workspace = "read-write mount"
	} else if plan.Copy {
		e.Workspace = "read-only copy"
	}
	if b.engine.Exact() {
		e.Limits = "cgroup"
	}
	return e
}
