package supervisor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// mcpSpec holds a server's own grants and none of the session's. The folder empty stands in for a workspace that it may not see.
func (r *run) mcpSpec(ctx context.Context, server MCPServer, empty string) (sandbox.Spec, error) {
	backend, err := r.backend.settle(ctx, r.Sandbox)
	if err != nil {
		return sandbox.Spec{}, err
	}
	spec := r.specFor(backend, policy.Full)
	spec.Read, spec.Writable, spec.Hosts, spec.Env = server.Read, server.Write, server.Hosts, nil
	if !server.WriteWorkspace { // Writers of the workspace take turns through the project's cache.
		spec.Cache = filepath.Join(r.Project.Dir, "mcp-cache", fmt.Sprintf("%x", sha256.Sum256([]byte(server.Name))))
		// Only a writer has a proxy and further folders to write.
		spec.Write = len(server.Write)+len(server.Hosts) > 0
	}
	// Checked against the real workspace, in which a command could redirect a link.
	if err := errors.Join(spec.Check(), server.checkOverlap(r.Project.Root)); err != nil {
		return spec, errors.New(strings.NewReplacer("--allow-host", "sandbox.hosts", "--allow-", "sandbox.").Replace(err.Error()))
	}
	if !server.ReadWorkspace && !server.WriteWorkspace {
		standIn, err := sandbox.OpenWorkspace(empty)
		if err != nil {
			return spec, err
		}
		spec.Workspace = standIn.WithRules(r.Rules)
	}
	return spec, nil
}

// checkOverlap refuses a path that would open the workspace without its secrets hidden, its protections and its journal.
func (s MCPServer) checkOverlap(root string) error {
	paths := s.Write
	if !s.ReadWorkspace && !s.WriteWorkspace {
		paths = slices.Concat(paths, s.Read)
	}
	for _, path := range paths {
		if real, err := realPath(path); err != nil {
			return err
		} else if holds(real, root) || holds(root, real) {
			return fmt.Errorf(`the grant of %q overlaps the workspace; open that with "workspace": "read" or "write" under "sandbox"`, path)
		}
	}
	return nil
}

// mcpGate lets a server begin to change a workspace file only during an approved call, and journals it.
func (r *run) mcpGate(server MCPServer, p *mcpProcess) func(sandbox.Change) error {
	var own []string
	for _, path := range server.Write {
		if real, err := realPath(path); err == nil {
			own = append(own, real)
		}
	}
	isOwn := func(path string) bool {
		return slices.ContainsFunc(own, func(dir string) bool { return holds(dir, path) })
	}
	return func(change sandbox.Change) error {
		switch {
		case isOwn(change.Path) && (change.From == "" || isOwn(change.From)):
			return nil
		case !server.WriteWorkspace:
			return errors.New("this MCP server may only read the workspace")
		case !p.calling.Load():
			return errors.New("an MCP server may change the workspace only during a call")
		}
		return r.journal.Before(change)
	}
}

func (s MCPServer) describeGrants() string {
	parts := []string{"no workspace"}
	if s.WriteWorkspace {
		parts[0] = "writes the workspace"
	} else if s.ReadWorkspace {
		parts[0] = "reads the workspace"
	}
	add := func(verb string, list []string) {
		if len(list) > 0 {
			parts = append(parts, verb+" "+strings.Join(list, " "))
		}
	}
	var names []string
	for _, variable := range s.Env {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	add("reads", s.Read)
	add("writes", s.Write)
	add("reaches", s.Hosts)
	add("gets", names)
	return strings.Join(parts, ", ")
}
