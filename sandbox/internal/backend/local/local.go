// Package local is the backend that runs a worker as a child of this process, under Landlock.
// The worker has a private view, or else sees this machine's own files, processes and network, less what the kernel refuses it.
package local

import (
	"context"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/sandbox/internal/backend"
)

// Backend implements backend.Backend and backend.Predictor.
type Backend struct{}

// Check says why the kernel's Landlock will not do.
func (b Backend) Check(context.Context) error {
	_, err := b.Predict(backend.Plan{})
	return err
}

// Describe drops the limit on processor time, which takes a cgroup, and adds the namespaces of a view.
func (Backend) Describe(p backend.Plan, d *specs.Spec) error {
	if p.View {
		for _, kind := range []specs.LinuxNamespaceType{
			specs.UserNamespace, specs.MountNamespace, specs.PIDNamespace, specs.IPCNamespace, specs.NetworkNamespace, specs.UTSNamespace,
		} {
			d.Linux.Namespaces = append(d.Linux.Namespaces, specs.LinuxNamespace{Type: kind})
		}
	}
	d.Linux.Resources.CPU = nil
	return nil
}
