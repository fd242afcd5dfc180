package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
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
			needed[step.Before.object()], needed[step.After.object()] = true, true
		}
	}
	entries, err := os.ReadDir(p.storeDir())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr != nil || needed[entry.Name()] {
			continue
		}
		// The count of bytes goes too; the next run adds them up afresh.
		if err := os.Remove(filepath.Join(p.storeDir(), entry.Name())); err != nil {
			return freed, err
		}
		if validHash(strings.TrimSuffix(entry.Name(), bundleSuffix)) {
			freed += info.Size()
		}
	}
	return freed, err
}
