package supervisor

import (
	"context"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon/cordon/policy"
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

func (r *run) startBox(ctx context.Context) (*sandbox.Box, error) {
	backend, err := r.backend.settle(ctx, r.Sandbox)
	if err != nil {
		return nil, err
	}
	spec := r.specFor(backend, r.rights.Tools.Tier())
	spec.Connect, spec.CheckHost = r.connect, r.hostGuard()
	// The caller's box has shown that one can be had, so a subagent's starts while its model thinks.
	spec.Background = r.parent != ""
	if spec.Recorder, err = r.journal.Recorder(spec.Write && sandbox.FeaturesOf(backend).Local); err != nil {
		return nil, err
	}
	return sandbox.Start(ctx, spec)
}

// Describe returns the OCI description of the sandbox that a run of that tier would get.
// For a backend that is named, it asks nothing of the kernel or an engine.
func (s *Session) Describe(ctx context.Context, tier policy.Tier) (_ *specs.Spec, err error) {
	backend := s.shared.Sandbox.Backend
	if backend == "" {
		if backend, err = s.shared.backend.settle(ctx, s.shared.Sandbox); err != nil {
			return nil, err
		}
	}
	return s.shared.specFor(backend, tier).Describe()
}

func (s *session) specFor(backend string, tier policy.Tier) sandbox.Spec {
	spec := s.spec(tier)
	if spec.Backend = backend; sandbox.FeaturesOf(backend).Container {
		spec.Image, spec.Worker, spec.Progress = s.Sandbox.Image, s.Sandbox.Worker, s.Sandbox.Notify
	}
	return spec
}
