package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/flock"
)

// workerExitTime is how long the worker of a killed run may take to end its commands.
const workerExitTime = 2 * time.Second

// listOf names the file in which a run's worker lists the paths that it is about to make or move aside.
// The journal takes them in later. The file is removed once that is done for good.
func listOf(journal string) string { return strings.TrimSuffix(journal, extension) + ".created" }

// Recorder connects a box to the journal. With lists, its worker may list changes, which only one box of a run can.
func (w *Writer) Recorder(lists bool) (sandbox.Recorder, error) {
	r := sandbox.Recorder{Before: w.Before, Report: w.Report}
	if !lists {
		return r, nil
	}
	path := listOf(w.project.logs().path(w.session, w.run))
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		w.list, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	}
	if err != nil {
		return r, fmt.Errorf("starting the journal: %w", err)
	}
	r.List, r.Room = w.list, w.room
	// Without the folder each removal is announced, and then fails with the cause.
	if os.MkdirAll(w.project.Copies().keptDir(), 0o700) == nil {
		r.Kept = w.project.Copies().keptDir()
	}
	// The worker shares this lock, so it ends only when both processes have.
	return r, flock.File(w.list, unix.LOCK_EX)
}

// readList returns what is listed between two offsets, and where that ends.
func readList(file *os.File, from, to int64) ([]sandbox.Listing, int64, error) {
	text, err := io.ReadAll(io.NewSectionReader(file, from, to-from))
	if err != nil {
		return nil, 0, err
	}
	found, size, err := sandbox.ParseList(string(text))
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return found, from + int64(size), nil
}

// listedSteps returns a step for each listed change whose path has none open, and the records that say so.
// old gives the state of a file that was moved aside, if it was.
func listedSteps(listed []sandbox.Listing, end int64, isOpen func(string) bool, old func(sandbox.Listing) State) (steps []Step, records []record) {
	opened := make(map[string]bool, len(listed))
	steps, records = make([]Step, 0, len(listed)), make([]record, 0, len(listed)+1)
	for _, l := range listed {
		if opened[l.Path] || isOpen(l.Path) {
			continue
		}
		step := Step{Call: l.Call, Path: l.Path, Start: l.Time, Open: true}
		if l.Kept != "" {
			if step.Before = old(l); !step.Before.Exists {
				continue
			}
		}
		opened[l.Path] = true
		steps, records = append(steps, step), append(records, step.beforeRecord())
	}
	return steps, append(records, record{Type: typeTaken, Time: now(), Size: end})
}

// catchUp opens a step for each path that the worker has listed and reported since the last time.
func (w *Writer) catchUp() error {
	if w.list == nil || w.log == nil || w.taken >= w.listed {
		return nil
	}
	listed, end, err := readList(w.list, w.taken, w.listed)
	if err != nil || len(listed) == 0 {
		return err
	}
	var needless []string
	var moved int64
	steps, records := listedSteps(listed, end, func(path string) bool { return w.open[path] != nil }, func(l sandbox.Listing) State {
		s := w.keeper.movedState(l)
		if moved += s.moved; s.Exists && s.kept != l.Kept {
			needless = append(needless, l.Kept)
		}
		return s
	})
	if err := w.log.append(records...); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	w.taken = end
	for i, step := range steps {
		w.open[step.Path] = &steps[i]
		w.begin(step.Call)
	}
	if moved > 0 {
		_ = w.keeper.capturer.store.count(moved) // A count that is too low costs only room.
	}
	w.keeper.capturer.store.drop(needless...)
	return nil
}

// takeLeftovers adds to a killed run's journal the listed changes that it had not taken in.
func (p Project) takeLeftovers(l *logFile, j *Journal) error {
	file, err := os.Open(listOf(l.file.Name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for began := time.Now(); unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil && time.Since(began) < workerExitTime; {
		time.Sleep(time.Millisecond)
	}
	listed, end, err := readList(file, j.taken, math.MaxInt64)
	if err != nil || len(listed) == 0 {
		return err
	}
	open := map[string]bool{}
	for _, step := range j.Steps {
		open[step.Path] = step.Open
	}
	steps, records := listedSteps(listed, end, func(path string) bool { return open[path] }, func(l sandbox.Listing) State {
		s, _ := p.Copies().keptState(l.Kept)
		if s.Exists && s.Size <= maxHashed {
			s.SHA256 = p.Copies().hashKept(l.Kept)
		}
		return s
	})
	j.Steps = append(j.Steps, steps...)
	return l.append(records...)
}
