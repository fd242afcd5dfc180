package journal

import (
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// flag records that a change reaches a place that is not stored, so that an undo can say what it leaves.
func (w *Writer) flag(c sandbox.Change) error {
	for _, grant := range w.granted {
		if policy.Within(c.Path, grant) || policy.Within(c.From, grant) {
			return w.once(record{Type: typeOutside, Path: name(grant)})
		}
	}
	return nil
}

func (w *Writer) once(fact record) error {
	if w.flagged[fact] {
		return nil
	}
	dated := fact
	dated.Time = now()
	err := w.log.append(dated)
	w.flagged[fact] = err == nil
	return err
}
