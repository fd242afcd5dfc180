package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/sandbox/clock"
)

// exitTime is how long a worker gets to end its commands and empty its scratch folder.
const exitTime = 15 * time.Second

// errUnseen means that the engine's files are not the ones that this process sees.
var errUnseen = errors.New("the engine cannot see this machine's files")

// recipe is what to start.
type recipe struct {
	Description *specs.Spec
	Image       rootImage
	// Skeleton is set when the host's system folders are among the mounts.
	Skeleton bool
	// Workspace and Scratch are the mounts that must prove to be ours.
	Workspace, Scratch string
	// Links holds the text of the links that a skeleton has.
	Links map[string]string
	// Copy sends copies in place of mounts, without what is masked or among Secrets.
	Copy    bool
	Secrets []string
	// Stderr gets the worker's standard error.
	Stderr io.Writer
}

// container is a worker's stream. Closing it removes the container.
type container struct {
	io.Reader
	io.Writer
	// shell is the path of bash or sh. own lists what the image itself brings.
	shell  string
	own    []string
	remove func() error
	engine *engine
}

// Close returns once the container is gone, and leaves the engine.
func (c *container) Close() error {
	defer c.engine.close()
	return c.remove()
}

// start returns a container whose mounts and masks have been checked from inside.
func (e *engine) start(ctx context.Context, p recipe) (*container, error) {
	config, host, err := e.configure(p)
	if err != nil {
		return nil, err
	}
	l := arrange(p.Description.Mounts, slices.Concat(p.Description.Linux.MaskedPaths, e.sockets()))
	q := question{Folders: []string{p.Workspace, p.Scratch}, Masks: l.masks}
	ours := []string{p.Workspace, l.holder(p.Scratch).Source}
	for _, m := range l.mounts {
		q.Mounts = append(q.Mounts, m.Target)
	}
	if p.Copy {
		q.Folders, q.Masks, ours = nil, nil, nil
		holders, err := e.copyIn(ctx, p, l, config.User)
		for _, id := range holders {
			defer e.remove(strings.TrimSuffix(id, ":ro")) //nolint:errcheck // a later sweep takes what is left
		}
		if err != nil {
			return nil, fmt.Errorf("copy the workspace to the engine: %w", err)
		}
		host.VolumesFrom = holders
	} else {
		if err := l.furnish(p.Links); err != nil {
			return nil, fmt.Errorf("make the mount points: %w", err)
		}
		host.Mounts = l.mounts
		e.mask(host, l.masks)
	}
	id, err := e.create(ctx, config, host)
	if err != nil {
		return nil, explain(err)
	}
	c, err := e.launch(ctx, id, p.Stderr)
	if err != nil {
		return nil, errors.Join(explain(err), e.remove(id))
	}
	ctx, cancel := clock.WithTimeout(ctx, answerTime, context.DeadlineExceeded)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.remove() })()
	if err := c.probe(q, ours, p.Image.Name); err != nil {
		return nil, errors.Join(err, context.Cause(ctx), c.remove())
	}
	return c, nil
}

// explain recognises the ways in which Docker, Docker Desktop and Podman say that a mount's source is not theirs.
func explain(err error) error {
	for _, sign := range []string{"bind source path does not exist", "is not shared from the host", "statfs "} {
		if strings.Contains(err.Error(), sign) {
			return fmt.Errorf("%w (%w)", errUnseen, err)
		}
	}
	return fmt.Errorf("start a container: %w", err)
}

// launch attaches first, so that no output is lost and the container never runs without us.
func (e *engine) launch(ctx context.Context, id string, stderr io.Writer) (*container, error) {
	ctx, cancel := clock.WithTimeout(ctx, 2*answerTime, context.DeadlineExceeded)
	defer cancel()
	stream, err := e.api.ContainerAttach(ctx, id, api.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		// Podman sets a container up on attaching, where the client drops the cause of a failure.
		return nil, cmp.Or(e.api.ContainerStart(ctx, id, api.StartOptions{}), err)
	}
	if err := e.api.ContainerStart(ctx, id, api.StartOptions{}); err != nil {
		stream.Close()
		return nil, err
	}
	output, pump := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, err := stdcopy.StdCopy(pump, stderr, stream.Reader)
		pump.CloseWithError(err)
		_, _ = io.Copy(io.Discard, stream.Reader) // a worker that cannot write would not get to its end
	}()
	return &container{Reader: output, Writer: stream.Conn, engine: e, remove: sync.OnceValue(func() error {
		output.Close()
		hangUp(stream, ended)
		return e.remove(id)
	})}, nil
}

func hangUp(stream types.HijackedResponse, ended <-chan struct{}) {
	defer stream.Close()
	if stream.CloseWrite() == nil {
		select {
		case <-ended:
		case <-time.After(exitTime):
		}
	}
}
