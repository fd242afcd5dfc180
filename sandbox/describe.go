package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/container"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"github.com/cordon/cordon/sandbox/internal/worker"
)

const (
	// tasksPerProcess turns the limit on processes into the kernel's, which counts threads.
	tasksPerProcess = 8
	// cpuPeriod is in microseconds. The kernel takes no quota below a hundredth of it.
	cpuPeriod = 100_000
)

// machine is the size of the machine on which commands run.
type machine struct {
	memory int64
	cores  int
}

func thisMachine() machine { return machine{machineMemory(), runtime.NumCPU()} }

// Describe returns the description from which either backend would build a box, with
// this machine's default limits and a stand-in for the scratch folder. It starts nothing.
func (s Spec) Describe() (*specs.Spec, error) {
	g, err := s.checked()
	if err != nil {
		return nil, err
	}
	return s.describe(g, filepath.Join(follow(os.TempDir()).real, "cordon-run-0"), thisMachine())
}

func (s Spec) checked() (grants, error) {
	switch {
	case s.Workspace == nil:
		return grants{}, errors.New("no workspace was given")
	case s.Backend != "" && s.Backend != Landlock && s.Backend != Docker:
		return grants{}, unknownBackend(s.Backend)
	case s.Image != "" && s.Backend != Docker:
		return grants{}, errors.New("--image needs --sandbox docker")
	}
	return s.grants()
}

func (s Spec) describe(g grants, scratch string, m machine) (d *specs.Spec, err error) {
	d = &specs.Spec{
		Version: specs.Version,
		Root:    &specs.Root{Path: "/", Readonly: true},
		Mounts:  s.mounts(g, scratch),
		Process: &specs.Process{
			Args: []string{worker.Name}, Cwd: "/", User: thisUser(),
			Capabilities: &specs.LinuxCapabilities{}, NoNewPrivileges: true,
		},
		Linux: &specs.Linux{MaskedPaths: g.closed, Resources: s.Limits.resources(m), Seccomp: confine.Seccomp()},
	}
	if s.Backend != Docker {
		d.Linux.Resources.CPU = nil
		return d, nil
	}
	d.Root.Path = cmp.Or(s.Image, "cordon-skeleton")
	d.Process.Args = []string{container.Program, worker.Name + "-boot", worker.ContainerArg}
	for _, kind := range []specs.LinuxNamespaceType{specs.MountNamespace, specs.PIDNamespace, specs.NetworkNamespace, specs.IPCNamespace, specs.UTSNamespace} {
		d.Linux.Namespaces = append(d.Linux.Namespaces, specs.LinuxNamespace{Type: kind})
	}
	program := s.Worker
	if program == "" {
		program, err = os.Executable()
	}
	// The engine would report a missing file as one that it cannot see.
	if _, missing := os.Stat(program); err == nil && missing != nil {
		err = fmt.Errorf("the Linux build of Cordon that runs in a container is missing: %w", missing)
	}
	d.Mounts = append(d.Mounts, specs.Mount{Destination: container.Program, Type: "bind", Source: follow(program).real, Options: []string{"rbind", "ro"}})
	return d, err
}

// mounts puts each path where it is on the host, so that a path means the same on both sides.
func (s Spec) mounts(g grants, scratch string) (all []specs.Mount) {
	w := s.Workspace
	access := map[string]string{}
	grant := func(mode string, paths ...string) {
		for _, path := range paths {
			access[path] = mode
		}
	}
	if s.Image == "" {
		grant("ro", w.host.Read...)
	} else {
		grant("ro", w.host.GitRead...)
	}
	grant("ro", slices.Concat(g.read, w.host.GitDirs, []string{w.root, "/proc", "/sys"})...)
	grant("rw", scratch)
	if s.Cache != "" {
		grant("rw", follow(filepath.Join(s.Cache, "read")).real)
	}
	if s.Write {
		grant("rw", slices.Concat(g.write, w.host.GitDirs, []string{w.root})...)
	}
	if s.Write && s.Cache != "" {
		grant("rw", follow(filepath.Join(s.Cache, "write")).real, follow(filepath.Join(s.Cache, turnsName)).real)
		if s.Lock != "" {
			grant("rw", follow(s.Lock).real)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(access)) {
		switch kind := map[string]string{"/proc": "proc", "/sys": "sysfs"}[path]; {
		case kind != "":
			all = append(all, specs.Mount{Destination: path, Type: kind, Source: kind, Options: []string{"ro"}})
		case s.Backend == Docker && innermost(path, kernelFolders) != "" && !policy.Within(path, "/dev/shm"): // a container has its own
		default:
			all = append(all, specs.Mount{Destination: path, Type: "bind", Source: path, Options: []string{"rbind", access[path]}})
		}
	}
	return all
}

// umask is read before other threads make files, since the only portable way to read it is to set it.
var umask = func() uint32 {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return uint32(mask)
}()

func thisUser() specs.User {
	user := specs.User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Umask: new(umask)}
	groups, _ := os.Getgroups() // without them, less can be read
	for _, group := range groups {
		user.AdditionalGids = append(user.AdditionalGids, uint32(group))
	}
	return user
}

// derive gives the worker, under either backend, its share of the description.
func derive(s *wire.Setup, d *specs.Spec) {
	for _, m := range d.Mounts {
		if slices.Contains(m.Options, "ro") && m.Destination != s.Workspace && !slices.Contains(s.GitDirs, m.Destination) {
			s.Read = append(s.Read, m.Destination)
		}
	}
	s.Closed, s.Umask = d.Linux.MaskedPaths, int(*d.Process.User.Umask)
	s.Limits.Memory, s.Limits.Processes = *d.Linux.Resources.Memory.Limit, int(*d.Linux.Resources.Pids.Limit/tasksPerProcess)
}

// mounted keeps the host's paths that lie in a mount. In an image, the others name different files.
func mounted(paths []string, d *specs.Spec) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(d.Mounts, func(m specs.Mount) bool { return policy.Within(path, m.Destination) })
	})
}
