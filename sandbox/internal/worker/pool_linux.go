package worker

import (
	"errors"
	"os"
	"slices"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/launcher"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// station is a launcher, with its seat for each tier that it has served.
type station struct {
	*launcher.Launcher
	seats map[*wire.Tier]seat
}

type seat struct {
	*launcher.Seat
	// rules is nil without Landlock.
	rules *confine.Ruleset
}

// seatFor returns a seat that is under the tier's present rules.
func (w *worker) seatFor(l *station, tier *wire.Tier) (_ *launcher.Seat, err error) {
	w.starting.Lock()
	defer w.starting.Unlock()
	var s seat
	var rulesets []int
	if w.setup.ABI != 0 {
		if s.rules, err = w.rulesFor(tier); err != nil {
			return nil, err
		}
		rulesets = []int{s.rules.FD()}
	}
	if kept, ok := l.seats[tier]; ok {
		if kept.rules == s.rules {
			return kept.Seat, nil
		}
		kept.Close()
		delete(l.seats, tier)
	}
	// Landlock cannot hide secrets from a writer, nor anything where it is missing.
	gateReads := w.setup.ABI == 0 || w.setup.Container && tier == w.setup.Writer
	filter, err := confine.NewFilter(w.setup.ABI, l.PID, gateReads)
	if err != nil {
		return nil, err
	}
	if s.Seat, err = l.Open(filter.Bytes(), rulesets...); err == nil {
		l.seats[tier] = s
	}
	return s.Seat, err
}

// takeLauncher returns an idle launcher, or starts one.
func (w *worker) takeLauncher() (l *station, err error) {
	w.pool.Lock()
	defer w.pool.Unlock()
	if last := len(w.idle) - 1; last >= 0 {
		l, w.idle = w.idle[last], w.idle[:last]
		return l, nil
	}
	// A launcher inherits the umask, and a copy of any file that the gate has open.
	l = &station{seats: map[*wire.Tier]seat{}}
	w.gate.Still(func() { l.Launcher, err = launcher.New(w.setup.Limits.Processes, w.setup.Limits.Memory) })
	if err == nil {
		w.launchers[l.PID] = true
	}
	return l, err
}

func (w *worker) keepLauncher(l *station) {
	w.pool.Lock()
	defer w.pool.Unlock()
	w.idle = append(w.idle, l)
}

// discardLauncher ends a broken launcher, and the processes that fall to us from it.
func (w *worker) discardLauncher(l *station) {
	w.pool.Lock()
	defer w.pool.Unlock()
	l.Close()
	for _, s := range l.seats {
		s.Close()
	}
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
