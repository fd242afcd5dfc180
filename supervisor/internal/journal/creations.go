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
)

// lingering is how long the worker of a killed run may take to end its commands.
const lingering = 2 * time.Second

// creationsOf names the file in which a run's worker lists the paths that it is about to make.
// The journal takes them in later. The file is removed once that is done for good.
func creationsOf(journal string) string { return strings.TrimSuffix(journal, extension) + ".created" }

// Creations returns the file for the Spec.Creations of the run's box. Call it once, before any change.
func (w *Writer) Creations() (*os.File, error) {
	path := creationsOf(w.project.path(w.session, w.run))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("starting the journal: %w", err)
	}
	w.creations = file
	// The worker shares this lock, so it ends only when both processes have.
	return file, flock(file, unix.LOCK_EX)
}

// readCreations returns those that are listed past an offset, and where they end.
func readCreations(file *os.File, offset int64) ([]sandbox.Creation, int64, error) {
	text, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64))
	if err != nil {
		return nil, 0, err
	}
	found, size, err := sandbox.ParseCreations(string(text))
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return found, offset + int64(size), nil
}

// openings returns a step for each creation whose path has none open, and the records that say so.
func openings(created []sandbox.Creation, end int64, isOpen func(path string) bool) (steps []Step, records []record) {
	opened := make(map[string]bool, len(created))
	steps, records = make([]Step, 0, len(created)), make([]record, 0, len(created)+1)
	for _, c := range created {
		if stored(c.Path) && !opened[c.Path] && !isOpen(c.Path) {
			opened[c.Path] = true
			steps = append(steps, Step{Call: c.Call, Path: c.Path, Start: c.Time, Open: true})
			records = append(records, record{Type: typeBefore, Time: c.Time.UnixNano(), Call: c.Call, Path: name(c.Path)})
		}
	}
	return steps, append(records, record{Type: typeTaken, Time: now(), Size: end})
}

// catchUp opens a step for each path that the worker has listed since the last time.
func (w *Writer) catchUp() error {
	if w.creations == nil || w.log == nil {
		return nil
	}
	created, end, err := readCreations(w.creations, w.taken)
	if err != nil || len(created) == 0 {
		return err
	}
	steps, records := openings(created, end, func(path string) bool { return w.open[path] != nil })
	if err := w.log.append(records...); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	w.taken = end
	for _, step := range steps {
		w.open[step.Path] = &span{step: step}
	}
	for _, c := range created {
		if w.begin(c.Call); stored(c.Path) {
			w.join(c.Call, c.Path)
		}
	}
	return nil
}

// takeLeftovers adds to a killed run's journal the creations that it had not taken in.
func takeLeftovers(l *logFile, j *Journal) error {
	file, err := os.Open(creationsOf(l.file.Name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for began := time.Now(); unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil && time.Since(began) < lingering; {
		time.Sleep(time.Millisecond)
	}
	created, end, err := readCreations(file, j.taken)
	if err != nil || len(created) == 0 {
		return err
	}
	open := map[string]bool{}
	for _, step := range j.Steps {
		open[step.Path] = step.Open
	}
	steps, records := openings(created, end, func(path string) bool { return open[path] })
	j.Steps = append(j.Steps, steps...)
	return l.append(records...)
}
