package sandbox

import (
	"cmp"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/sandbox/internal/backend"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// Limits end a command that passes them. Zero means the default. Output is
// exact; the others are watched, so a command can overshoot between two looks.
type Limits struct {
	// Processes defaults to 2,048 at once, with eight times as many threads.
	Processes int
	// Memory is in bytes, and defaults to three quarters of the machine's.
	Memory int64
	// Scratch bounds the scratch folder, and the cache, in bytes: 32 GiB each by default.
	Scratch int64
	// Output bounds both outputs together, in bytes: 1 GiB by default.
	Output int64
	// CPUs bounds a container's processor time, in cores: all but half of one by default. Landlock has no such limit.
	CPUs float64
}

// watched returns the limits that an OCI description has no words for.
func (l Limits) watched() wire.Limits {
	return wire.Limits{Scratch: cmp.Or(l.Scratch, 32<<30), Output: cmp.Or(l.Output, 1<<30)}
}

func (l Limits) resources(m backend.Machine) *specs.LinuxResources {
	cores := float64(m.Cores)
	cpus := min(cmp.Or(l.CPUs, max(cores-0.5, 1)), cores)
	return &specs.LinuxResources{
		Memory: &specs.LinuxMemory{Limit: new(cmp.Or(l.Memory, m.Memory/4*3))},
		Pids:   &specs.LinuxPids{Limit: new(int64(min(cmp.Or(l.Processes, 2048), maxProcesses)) * tasksPerProcess)},
		CPU:    &specs.LinuxCPU{Quota: new(int64(max(cpus, 0.01) * cpuPeriod)), Period: new(uint64(cpuPeriod))},
	}
}

// maxProcesses keeps the limit on tasks below the four million that a cgroup accepts.
const maxProcesses = 500_000
