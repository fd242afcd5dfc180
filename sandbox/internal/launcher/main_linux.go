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

// server is the launcher process's state.
type server struct {
	limits limits
	// begun wakes the watch on limits.
	begun chan struct{}

	mu sync.Mutex
	// current is the number of the command that has processes, or zero. None up to cancelled may run.
	current, cancelled uint32
	// exceeded names the limit for which the current command is being killed.
	exceeded string
	// firstSignal is the first that the current command was sent, or zero.
	firstSignal syscall.Signal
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
	s := &server{limits: limits{processes, memory}, begun: make(chan struct{}, 1)}
	go s.watch()
	for {
		switch m, err := link(0).receive(); {
		case err != nil:
			s.kill(math.MaxUint32, "")
			return nil //nolint:nilerr // a closed link is how a worker ends a launcher
		case m.kind == interrupt:
			s.interrupt(m.command, syscall.Signal(m.value))
		case m.kind == kill:
			s.kill(m.command, "")
		case len(m.fds) == int(m.value):
			go s.serveThread(m)
		default: // Out of descriptors, and the missing one may be the ruleset.
			closeAll(m.fds...)
		}
	}
}

func (s *server) interrupt(command uint32, signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelled = max(s.cancelled, command)
	switch {
	case s.current != command:
	case s.firstSignal == 0:
		s.firstSignal = signal
		proc.SignalDescendants(signal)
	default:
		for pid := range proc.Descendants(os.Getpid()) {
			if proc.Ignores(pid, s.firstSignal) {
				proc.Signal(pid, signal)
			}
		}
	}
}

// kill returns once no command up to a number has a process left. A confined thread must not call it.
func (s *server) kill(command uint32, limit string) {
	for s.killOnce(command, limit) {
		time.Sleep(200 * time.Microsecond)
	}
}

func (s *server) killOnce(command uint32, limit string) (alive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelled = max(s.cancelled, command)
	if s.current == 0 || s.current > command {
		return false
	}
	if limit != "" {
		s.exceeded = limit
	}
	proc.KillDescendants()
	return true
}

func (s *server) running() uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// limits are watched, not exact: the kernel's own count per user or per
// process, and cgroups are seldom delegated.
type limits struct {
	processes int
	memory    int64
}

const (
	watchInterval = 50 * time.Millisecond
	// threadsPerProcess scales the limit on processes to one on threads, which use up ids too.
	threadsPerProcess = 8
)

// watch ends a command that passes a limit.
func (s *server) watch() {
	for range s.begun {
		for pause := watchInterval; ; {
			time.Sleep(pause)
			command, began := s.running(), time.Now()
			if command == 0 {
				break
			}
			if cause := s.limits.check(); cause != "" {
				s.kill(command, cause)
			}
			pause = min(max(watchInterval, 20*time.Since(began)), 5*watchInterval)
		}
	}
}

func (l limits) check() string {
	var pids []int
	var threads, resident int64
	for pid := range proc.Descendants(os.Getpid()) {
		status := proc.Read(pid, "status")
		pids = append(pids, pid)
		threads += max(status.Number("Threads", 10), 0)
		resident += residentIn(status)
		if len(pids) > l.processes || threads > int64(l.processes)*threadsPerProcess {
			return "the process limit of " + strconv.Itoa(l.processes) + " (--max-processes)"
		}
	}
	if resident <= l.memory {
		return ""
	}
	// Forked processes share pages, so confirm with the slower, proportional count.
	var proportional int64
	for _, pid := range pids {
		if rollup := proc.Read(pid, "smaps_rollup"); rollup != nil {
			proportional += bytesOf(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss")
		} else { // an undumpable process closes that file
			proportional += residentIn(proc.Read(pid, "status"))
		}
	}
	if proportional <= l.memory {
		return ""
	}
	return "the memory limit of " + strconv.FormatInt(l.memory>>20, 10) + " MiB (--max-memory)"
}

func residentIn(status proc.Fields) int64 { return bytesOf(status, "RssAnon", "RssShmem", "VmSwap") }

func bytesOf(f proc.Fields, names ...string) (total int64) {
	for _, name := range names {
		total += max(f.Number(name, 10), 0) << 10
	}
	return total
}
