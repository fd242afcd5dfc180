package worker

import (
	"errors"
	"os"
	"slices"

	"github.com/cordon/cordon/sandbox/internal/launcher"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

// takeLauncher returns an idle launcher, or starts one.
func (w *worker) takeLauncher() (l *launcher.Launcher, err error) {
	w.pool.Lock()
	defer w.pool.Unlock()
	if last := len(w.idle) - 1; last >= 0 {
		l, w.idle = w.idle[last], w.idle[:last]
		return l, nil
	}
	// A launcher inherits the umask, and a copy of any file that the gate has open.
	w.gate.Still(func() { l, err = launcher.New(w.setup.ABI, w.setup.Limits.Processes, w.setup.Limits.Memory) })
	if err == nil {
		w.launchers[l.PID] = true
	}
	return l, err
}

func (w *worker) keepLauncher(l *launcher.Launcher) {
	w.pool.Lock()
	defer w.pool.Unlock()
	w.idle = append(w.idle, l)
}

// discardLauncher ends a broken launcher, and the processes that fall to us from it.
func (w *worker) discardLauncher(l *launcher.Launcher) {
	w.pool.Lock()
	defer w.pool.Unlock()
	l.Close()
	delete(w.launchers, l.PID)
	for {
		strays := slices.DeleteFunc(proc.Children(os.Getpid()), func(pid int) bool { return w.launchers[pid] })
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			proc.Kill(pid)
		}
		for _, pid := range strays {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // one that is missed is found again
		}
	}
}

// killAll returns when this process has no descendant left, and lets no new one start.
func (w *worker) killAll() {
	w.stopping.Do(func() {
		w.pool.Lock()
		for {
			proc.KillDescendants()
			if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
				return
			}
			for pid := 1; pid > 0; {
				pid, _ = unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
			}
		}
	})
}
