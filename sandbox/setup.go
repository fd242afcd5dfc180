package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/host"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// lockName is the writers' lock, in the cache.
const lockName = "writers.lock"

// newSetup returns what the worker needs beyond the description, and fills the scratch folder.
func newSetup(spec Spec, g grants, h *host.Host, scratch string) (s *wire.Setup, err error) {
	w := spec.Workspace
	s = &wire.Setup{
		Version: wire.Version, Workspace: w.root, GitDirs: w.host.GitDirs, SecretNames: w.patterns, Rules: w.rules,
		Scratch: scratch, Shm: filepath.Join(scratch, "shm"),
		Limits: spec.Limits.watched(),
	}
	if err := h.WriteGitIgnores(scratch); err != nil {
		return nil, err
	}
	shared := spec.Cache != ""
	if !shared {
		spec.Cache = filepath.Join(scratch, "cache")
	}
	if s.Reader, err = newTier(spec, h, s, false); err != nil {
		return nil, err
	}
	if spec.Write {
		writer, err := newTier(spec, h, s, true)
		if err != nil {
			return nil, err
		}
		writer.Granted = g.write
		s.Writer = &writer
	}
	if spec.Write && shared {
		if s.Lock, err = makeLock(filepath.Join(spec.Cache, lockName)); err == nil && spec.Lock != "" {
			s.TreeLock, err = makeLock(spec.Lock)
		}
	}
	return s, err
}

// makeLock makes a lock that keeps one writer from moving a folder while
// another's change inside it is being judged.
func makeLock(path string) (string, error) {
	// It is never truncated here, since it notes what a killed restore left behind.
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return host.RealPath(path)
}

// newTier gives each tier its own home and cache. Writers run what they find
// there, so a command that nobody approved must not be able to fill them.
func newTier(spec Spec, h *host.Host, s *wire.Setup, write bool) (tier wire.Tier, err error) {
	name := "read"
	if write {
		name = "write"
	}
	dirs := host.Dirs{
		Home: filepath.Join(s.Scratch, "home-"+name), Tmp: filepath.Join(s.Scratch, "tmp"), Cache: filepath.Join(spec.Cache, name),
	}
	for _, dir := range []*string{&dirs.Home, &dirs.Tmp, &dirs.Cache, &s.Shm} {
		if *dir, err = makeOutside(*dir, s.Workspace); err != nil {
			return tier, err
		}
		tier.Own = append(tier.Own, *dir)
	}
	for _, path := range slices.Concat(spec.Read, spec.Writable) {
		dirs.Granted = append(dirs.Granted, follow(path).real)
	}
	env, err := h.Prepare(dirs, write)
	tier.Env = h.Grant(env, spec.Env)
	return tier, err
}

func makeOutside(dir, workspace string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// An earlier command may have shut its cache.
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := host.RealPath(dir)
	if err == nil && policy.Within(dir, workspace) {
		err = fmt.Errorf("%s lies in the workspace, which a read-only command could then change", dir)
	}
	return dir, err
}

// newScratch makes a run's scratch folder, with a short path for the sake of Unix sockets.
func newScratch(workspace string) (string, error) {
	parent, err := host.RealPath(os.TempDir())
	if err != nil || policy.Within(parent, workspace) {
		parent = "/var/tmp"
	}
	dir, err := os.MkdirTemp(parent, "cordon-run-")
	if err != nil {
		return "", fmt.Errorf("make a scratch folder (set TMPDIR to move it): %w", err)
	}
	return dir, nil
}

func shellPath() string {
	if _, err := os.Stat("/bin/bash"); err == nil {
		return "/bin/bash"
	}
	return "/bin/sh"
}
