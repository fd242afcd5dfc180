package launcher

import (
	"os"
	"strconv"
	"time"

	"github.com/cordon/cordon/sandbox/internal/proc"
)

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
