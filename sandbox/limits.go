package sandbox

import (
	"cmp"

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

func (l Limits) orDefaults() wire.Limits {
	return wire.Limits{
		Processes: cmp.Or(l.Processes, 2048),
		Memory:    cmp.Or(l.Memory, machineMemory()/4*3),
		Scratch:   cmp.Or(l.Scratch, 32<<30),
		Output:    cmp.Or(l.Output, 1<<30),
	}
}
