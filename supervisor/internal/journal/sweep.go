package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Sweep removes the stored copies that no journal names, and returns their size. No run may be under way.
func (p Project) Sweep() (freed int64, err error) {
	journals, err := p.List(time.Time{})
	if err != nil {
		return 0, fmt.Errorf("the copies kept for undo stay, since a journal cannot be read: %w", err)
	}
	needed := map[string]bool{}
	for _, j := range journals {
		for _, step := range j.Steps {
			needed[p.Copies().copyOf(step.Before)], needed[p.Copies().copyOf(step.After)] = true, true
		}
	}
	// The count of bytes and the summaries go too; the next run makes them afresh.
	_ = os.Remove(p.logs().summaryFile())
	err = p.Copies().eachFile(func(path string, stat *unix.Stat_t) error {
		if needed[path] {
			return nil
		}
		if filepath.Base(path) != "usage" {
			freed += taken(stat)
		}
		return os.Remove(path)
	})
	return freed, err
}
