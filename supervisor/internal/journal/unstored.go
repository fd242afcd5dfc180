package journal

import (
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/sandbox"
)

// flag records that a change reaches a place that is not stored, so that an undo can say what it leaves.
func (w *Writer) flag(c sandbox.Change) error {
	for _, grant := range w.granted {
		if strings.HasPrefix(c.Path+"/", grant+"/") || strings.HasPrefix(c.From+"/", grant+"/") {
			return w.once(record{Type: typeOutside, Path: name(grant)})
		}
	}
	// Any other path outside is a linked worktree's git folder, unless it is a rename's end in scratch.
	if !inGit(c.Path) && (!filepath.IsAbs(c.Path) || stored(c.From) && c.From != "") {
		return nil
	}
	a := w.calls[c.Call]
	a.addedObjects = a.addedObjects || strings.Contains(c.Path, "/objects/")
	a.movedHead = a.movedHead || c.From != "" && (strings.Contains(c.Path, "/refs/heads/") || filepath.Base(c.Path) == "HEAD")
	if err := w.once(record{Type: typeGit}); err != nil || !a.addedObjects || !a.movedHead {
		return err
	}
	return w.once(record{Type: typeCommits})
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
