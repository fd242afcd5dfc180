package launcher

import (
	"fmt"
	"os"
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

// watch reports a command that passes a limit; the worker then ends it.
func (k *keeper) watch(gone chan struct{}) {
	for pause := watchInterval; ; {
		select {
		case <-gone:
			return
		case <-time.After(pause):
		}
		began := time.Now()
		if cause := k.limits.check(); cause != "" {
			k.tell(message{kind: overLimit, words: []string{cause}})
			return
		}
		pause = min(max(watchInterval, 20*time.Since(began)), 5*watchInterval)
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
			return fmt.Sprintf("the process limit of %d (--max-processes)", l.processes)
		}
	}
	if resident <= l.memory {
		return ""
	}
	// Forked processes share pages, so confirm with the slower, proportional count.
	var proportional int64
	for _, pid := range pids {
		if rollup := proc.Read(pid, "smaps_rollup"); rollup != "" {
			proportional += bytesOf(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss")
		} else { // an undumpable process closes that file
			proportional += residentIn(proc.Read(pid, "status"))
		}
	}
	if proportional <= l.memory {
		return ""
	}
	return fmt.Sprintf("the memory limit of %d MiB (--max-memory)", l.memory>>20)
}

func residentIn(status proc.Fields) int64 { return bytesOf(status, "RssAnon", "RssShmem", "VmSwap") }

func bytesOf(f proc.Fields, names ...string) (total int64) {
	for _, name := range names {
		total += max(f.Number(name, 10), 0) << 10
	}
	return total
}
