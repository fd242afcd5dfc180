package journal

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// End records the state of each path that only this call had open, and returns those steps, sorted by path.
func (w *Writer) End(call string) ([]Step, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.calls[call]
	if a == nil {
		return nil, nil
	}
	if err := w.catchUp(); err != nil {
		return nil, err
	}
	delete(w.calls, call)
	var free []string
	for path := range a.paths {
		if w.open[path].holders--; w.open[path].holders == 0 {
			free = append(free, path)
		}
	}
	return w.end(free)
}

// end leaves the steps open if it cannot write, for Close to try again.
func (w *Writer) end(paths []string) ([]Step, error) {
	slices.Sort(paths)
	steps := make([]Step, len(paths))
	for i, path := range paths {
		steps[i] = w.open[path].step
	}
	w.camera.finish(steps)
	// Another command of the run may have made one of these paths meanwhile, and so shares its step.
	if err := w.catchUp(); err != nil {
		return nil, err
	}
	steps = slices.DeleteFunc(steps, func(s Step) bool { return w.open[s.Path].holders > 0 })
	records := make([]record, len(steps))
	for i, s := range steps {
		records[i] = record{Type: typeAfter, Time: s.End.UnixNano(), Path: name(s.Path)}.with(s.After)
	}
	if err := w.log.append(records...); err != nil {
		return nil, fmt.Errorf("writing the journal: %w", err)
	}
	for _, s := range steps {
		delete(w.open, s.Path)
	}
	w.busy.Store(len(w.calls) > 0 || len(w.open) > 0)
	return steps, nil
}

// Close ends every step that is still open, as End does. The run's commands must be gone.
func (w *Writer) Close() (steps []Step, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, nil
	}
	if w.closed = true; w.log != nil {
		steps, err = w.closeLog()
	}
	if list := w.creations; list != nil {
		if w.creations = nil; err == nil {
			err = os.Remove(list.Name())
		}
		err = errors.Join(err, list.Close())
	}
	return steps, err
}

// closeLog leaves the journal marked as unfinished after an error, for a later process to close.
func (w *Writer) closeLog() (steps []Step, err error) {
	defer w.camera.store.close()
	defer w.stopBeat()
	if err = w.catchUp(); err == nil {
		clear(w.calls)
		for _, s := range w.open {
			s.holders = 0
		}
		steps, err = w.end(slices.Collect(maps.Keys(w.open)))
	}
	if err == nil {
		_ = os.Remove(w.project.marker(w.run)) // The next run would remove it too.
	}
	return steps, errors.Join(err, w.log.close())
}
