package supervisor

import (
	"context"
	"sync"

	"github.com/cordon/cordon/sandbox"
)

// Sandbox says where a session's tools run. The zero value means Landlock, or else Docker.
type Sandbox struct {
	// Backend is sandbox.Landlock or sandbox.Docker. One that is named is never swapped for the other.
	Backend string
	// Image and Worker apply under Docker, as in sandbox.Spec.
	Image, Worker string
	// Notify, if set, is told why Docker was chosen unasked, and how the pull of an image
	// is going. The text can come from the engine. It may be called concurrently.
	Notify func(line string)
}

// backendChoice is made once, so that all runs of a session are confined alike.
type backendChoice struct {
	mu   sync.Mutex
	name string
}

func (c *backendChoice) settle(ctx context.Context, asked Sandbox) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.name != "" {
		return c.name, nil
	}
	name, notice, err := sandbox.Choose(ctx, asked.Backend)
	if notice != "" && asked.Notify != nil {
		asked.Notify(notice)
	}
	c.name = name
	return name, err
}

func (r *run) startBox(ctx context.Context) (_ *sandbox.Box, err error) {
	spec := r.spec(r.rights.Tools.Tier())
	spec.Connect, spec.Admit, spec.Before = r.connect, r.hostGuard(), r.journal.Before
	if spec.Backend, err = r.backend.settle(ctx, r.Sandbox); err != nil {
		return nil, err
	}
	if spec.Backend == sandbox.Docker {
		spec.Image, spec.Worker, spec.Progress = r.Sandbox.Image, r.Sandbox.Worker, r.Sandbox.Notify
	}
	return sandbox.Start(ctx, spec)
}
