//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os"
)

// runTrials only starts a container. Each trial needs a control outside it, which takes a Linux host.
func runTrials(ctx context.Context, spec Spec) (_ []Finding, err error) {
	dir, err := os.MkdirTemp("", "cordon-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if spec.Workspace, err = OpenWorkspace(dir); err != nil {
		return nil, err
	}
	box, err := Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	in := box.Enforcement()
	return append([]Finding{started(in), {"trials", "untested", "forbidden actions are tried on Linux hosts only", ""}}, box.knownLimits()...), box.Close()
}
