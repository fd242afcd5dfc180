package launcher

import (
	"errors"
	"math"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/internal/proc"
)

// keeper is the launcher process's state.
type keeper struct {
	limits limits
	// begun wakes the watch on limits.
	begun chan struct{}

	mu sync.Mutex
	// current is the number of the command that has processes, or zero. None up to doomed may run.
	current, doomed uint32
	// passed names the limit for which the current command is being killed.
	passed string
	// told is the first signal that the current command was sent, or zero.
	told syscall.Signal
}

// run is the launcher process. It returns when the worker has gone and so has its command.
func run(args []string) error {
	if len(args) != 2 {
		return errors.New("not started by a worker")
	}
	processes, badCount := strconv.Atoi(args[0])
	memory, badSize := strconv.ParseInt(args[1], 10, 64)
	if err := errors.Join(badCount, badSize, proc.Undumpable(), proc.AdoptOrphans()); err != nil {
		return err
	}
	k := &keeper{limits: limits{processes, memory}, begun: make(chan struct{}, 1)}
	go k.watch()
	for {
		switch m, err := link(0).receive(); {
		case err != nil:
			k.kill(math.MaxUint32, "")
			return nil //nolint:nilerr // a closed link is how a worker says goodbye
		case m.kind == interrupt:
			k.interrupt(m.command, syscall.Signal(m.value))
		case m.kind == kill:
			k.kill(m.command, "")
		case len(m.fds) == int(m.value):
			go k.sit(m)
		default: // Out of descriptors, and the missing one may be the ruleset.
			closeAll(m.fds...)
		}
	}
}

func (k *keeper) interrupt(command uint32, signal syscall.Signal) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.doomed = max(k.doomed, command)
	switch {
	case k.current != command:
	case k.told == 0:
		k.told = signal
		proc.SignalDescendants(signal)
	default:
		for pid := range proc.Descendants(os.Getpid()) {
			if proc.Ignores(pid, k.told) {
				proc.Signal(pid, signal)
			}
		}
	}
}

// kill returns once no command up to a number has a process left. A seat must not call it, being confined.
func (k *keeper) kill(command uint32, limit string) {
	for k.strike(command, limit) {
		time.Sleep(200 * time.Microsecond)
	}
}

func (k *keeper) strike(command uint32, limit string) (alive bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.doomed = max(k.doomed, command)
	if k.current == 0 || k.current > command {
		return false
	}
	if limit != "" {
		k.passed = limit
	}
	proc.KillDescendants()
	return true
}

func (k *keeper) running() uint32 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current
}
