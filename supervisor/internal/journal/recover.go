package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cordon/cordon/supervisor/internal/ignored"
)

const (
	// heartbeat is how often a run with open steps shows that it is alive, by its journal's modification time.
	heartbeat = 50 * time.Millisecond
	// grace is how long after its last heartbeat a killed run's commands may still have been writing.
	grace = 5 * heartbeat
)

// unfinishedDir holds a link to each journal that has not been closed, so that finding them costs nothing per past run.
func (d logFolder) unfinishedDir() string { return filepath.Join(d.dir, "unfinished") }

func (d logFolder) marker(run string) string { return filepath.Join(d.unfinishedDir(), run) }

func (d logFolder) isOpen(journal string) bool {
	_, err := os.Lstat(d.marker(runOf(journal)))
	return err == nil
}

// sendHeartbeats does not wait for the writer's lock, which a large copy can hold for long.
func (w *Writer) sendHeartbeats(ctx context.Context, path string) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if w.busy.Load() {
				_ = os.Chtimes(path, time.Time{}, time.Now()) // A missed heartbeat can only add doubt.
			}
		}
	}
}

// closeAbandoned ends the steps that killed runs left open. Those that it cannot end stay Open for readers to report.
func (p Project) closeAbandoned() {
	p.logs().withUnfinished(func(runs []string) {
		for _, run := range runs {
			if err := p.closeKilled(run); errors.Is(err, fs.ErrNotExist) {
				_ = os.Remove(p.logs().marker(run))
			}
		}
	})
}

func (p Project) closeKilled(run string) error {
	path, err := filepath.EvalSymlinks(p.logs().marker(run))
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
	if err := p.takeLeftovers(l, &j); err != nil {
		return err
	}
	c := p.capturer(run)
	defer c.store.close()
	_ = os.Remove(c.store.partial())
	var ends []record
	tree, git := ignored.New(p.Root, p.Excludes), p.Git()
	for _, step := range j.Steps {
		if !step.Open {
			continue
		}
		step.After, step.End, step.Interrupted = c.captureAll(step.Path), time.Now(), true
		step.Doubtful = !step.After.Same(step.Before) && !step.After.Mode.IsDir() && p.changedAfter(step.Path, info.ModTime().Add(grace))
		step.Ignored = tree.Top(step.Path, step.Before.Mode.IsDir() || step.After.Mode.IsDir()) != ""
		step.Command, step.Built = step.Ignored, step.Ignored && step.Before.kept != ""
		git.annotate(step.Path, &step.After)
		ends = append(ends, step.afterRecord())
	}
	if err := l.append(ends...); err != nil {
		return err
	}
	_ = os.Remove(listOf(path)) // It may never have been there.
	p.logs().enter(path, j.keys())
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
