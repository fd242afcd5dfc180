package traces

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Folder is what Find found.
type Folder struct {
	// Runs come oldest first. They have no task, status or totals until Summarise.
	Runs []Run
	// Ledgers are the paths of the files named ledger.ndjson.
	Ledgers []string
}

// Find looks for traces at any depth below path, or takes path as one trace. It reads
// their first lines only. Where a folder has a folder "sessions", as a project's does, it looks only there.
func Find(path string) (found Folder, problems []error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path += string(filepath.Separator) // so that a link is followed, here alone
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			problems = append(problems, err)
		case entry.IsDir():
			if info, err := os.Lstat(filepath.Join(path, "sessions")); err == nil && info.IsDir() {
				inner, more := Find(filepath.Join(path, "sessions"))
				found.Runs, found.Ledgers = append(found.Runs, inner.Runs...), append(found.Ledgers, inner.Ledgers...)
				problems = append(problems, more...)
				return fs.SkipDir
			}
		case !entry.Type().IsRegular(), strings.HasPrefix(entry.Name(), "._"): // macOS adds these to archives
		case entry.Name() == ledgerName:
			found.Ledgers = append(found.Ledgers, path)
		case filepath.Ext(path) == ".jsonl":
			found.Runs = append(found.Runs, head(path))
		}
		return nil
	})
	slices.SortFunc(found.Runs, oldestFirst)
	return found, problems
}

// head reads a trace's first line. It ignores damage, which a full reading reports.
func head(path string) Run {
	run := Run{ID: strings.TrimSuffix(filepath.Base(path), ".jsonl"), Session: filepath.Base(filepath.Dir(path)), Trace: path}
	for e, err := range Read(path) {
		if start, ok := e.Body.(RunStart); ok && err == nil {
			run.Session, run.Parent, run.Agent, run.Started = cmp.Or(start.Session, run.Session), start.Parent, start.Agent, e.Time
		}
		break
	}
	return run
}

// Summarise fills in runs from Find as List would.
func Summarise(runs []Run) (problems []error) {
	for i := range runs {
		if err := runs[i].summarise(); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

// Ended returns the time of a summarised run's last event.
func (r Run) Ended() time.Time { return r.Started.Add(time.Duration(r.DurationMS) * time.Millisecond) }
