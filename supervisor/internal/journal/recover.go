package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pulse is how often a run with open steps shows that it is alive, by its journal's modification time.
	pulse = 50 * time.Millisecond
	// grace is how long after its last pulse a killed run's commands may still have been writing.
	grace = 5 * pulse
)

// unfinishedDir holds a link to each journal that has not been closed, so that finding them costs nothing per past run.
func (p Project) unfinishedDir() string { return filepath.Join(p.Dir, "unfinished") }

func (p Project) marker(run string) string { return filepath.Join(p.unfinishedDir(), run) }

func (p Project) isOpen(journal string) bool {
	_, err := os.Lstat(p.marker(runOf(journal)))
	return err == nil
}

// beat does not wait for the writer's lock, which a large copy can hold for long.
func (w *Writer) beat(ctx context.Context, path string) {
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if w.busy.Load() {
				_ = os.Chtimes(path, time.Time{}, time.Now()) // A missed pulse can only add doubt.
				go w.catchUpIfIdle()
			}
		}
	}
}

// catchUpIfIdle lets readers see what a long command has made so far.
func (w *Writer) catchUpIfIdle() {
	if w.mu.TryLock() {
		defer w.mu.Unlock()
		_ = w.catchUp() // The call's end tries again, and reports.
	}
}

// closeAbandoned ends the steps that killed runs left open. Those that it cannot end stay Open for readers to report.
func (p Project) closeAbandoned() {
	dir, err := os.Open(p.unfinishedDir())
	if err != nil {
		return
	}
	defer dir.Close()
	// In turns, so that nobody takes a journal that is being closed for a running one.
	if flock(dir, unix.LOCK_EX) != nil {
		return
	}
	defer flock(dir, unix.LOCK_UN) //nolint:errcheck // we hold it
	runs, _ := dir.Readdirnames(-1)
	for _, run := range runs {
		if err := p.closeKilled(run); err == nil || errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(p.marker(run))
		}
	}
}

func (p Project) closeKilled(run string) error {
	path, err := filepath.EvalSymlinks(p.marker(run))
	if err != nil {
		return err
	}
	l, err := openLog(path, 0)
	if err != nil {
		return err
	}
	defer l.close() // append has reported on the writing
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	j, whole, err := parse(l.file)
	if err != nil {
		return err
	}
	l.size, l.torn = whole, whole < info.Size()
	if err := takeLeftovers(l, &j); err != nil {
		return err
	}
	c := p.camera(run)
	defer c.store.close()
	_ = os.Remove(c.store.partial())
	var ends []record
	for _, step := range j.Steps {
		if step.Open {
			found, _ := c.capture(step.Path, true) // The state carries the error.
			doubt := !found.Same(step.Before) && !found.Mode.IsDir() && p.changedAfter(step.Path, info.ModTime().Add(grace))
			ends = append(ends, record{Type: typeAfter, Time: now(), Path: name(step.Path), Interrupted: true, Doubtful: doubt}.with(found))
		}
	}
	if err := l.append(ends...); err != nil {
		return err
	}
	_ = os.Remove(creationsOf(path)) // It may never have been there.
	return nil
}

// changedAfter goes by the change time, which no program can set.
func (p Project) changedAfter(path string, moment time.Time) bool {
	found, err := find(p.Root, path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer found.close()
	return found.stat.Ctim.Nano() > moment.UnixNano()
}
