package supervisor

import (
	"path/filepath"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/traces"
)

// Grants open, by name, what the sandbox keeps closed. The zero value opens nothing.
type Grants struct {
	// Read lists files and folders that every run may read.
	Read []string
	// Write lists files and folders that writing commands may change.
	Write []string
	// Env names variables to pass on. Their values are masked.
	Env []string
	// Hosts lists what writing commands may reach through the proxy.
	Hosts []string
	// Secrets adds globs to the names of secret files; "!" in front exempts.
	Secrets []string
}

// forTier leaves out what a run of that tier cannot use.
func (g Grants) forTier(tier policy.Tier) Grants {
	if tier != policy.Full {
		g.Write, g.Hosts = nil, nil
	}
	return g
}

func (s *session) spec(tier policy.Tier) sandbox.Spec {
	g := s.Grants.forTier(tier)
	return sandbox.Spec{
		Workspace: s.workspace, Write: tier == policy.Full,
		Cache: s.Project.cacheDir(), Lock: filepath.Join(s.Project.Home, "writers.lock"), Closed: []string{s.Project.Home},
		Read: g.Read, Writable: g.Write, Env: g.Env, Hosts: g.Hosts,
		Limits: s.Limits.Command,
	}
}

// connect traces a connection before the proxy makes it.
func (r *run) connect(c sandbox.Connection) error {
	return r.record(traces.Connection{Host: c.Host, Port: c.Port, Address: c.Address, Allowed: c.Allowed, Reason: c.Reason})
}
