package supervisor

import (
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/folders"
	"github.com/cordon/cordon/supervisor/internal/run"
)

// StoredProjects lists the projects in a Cordon home, in order of path.
func StoredProjects(cordonHome string) ([]folders.Entry, error) { return folders.In(cordonHome).List() }

// Replaced returns the id of a stored project whose folder was last seen at this one's path.
// It is "" if there is none, or once this project has records.
func (p Project) Replaced() string { return p.folder.Replaced() }

// Adopt gives this folder the history of a stored project whose own folder is gone, and returns its id.
// That is named by the start of its id or by its last path. No trust comes with it, and this folder's
// own history stays stored. FindProject gives the result.
func (p Project) Adopt(idOrPath string) (id string, err error) {
	if idOrPath == "" {
		return "", run.Usagef("name a stored project by its id or its path")
	}
	if !strings.ContainsFunc(idOrPath, func(r rune) bool { return !strings.ContainsRune("0123456789abcdef", r) }) {
		return p.folder.Adopt(idOrPath, "")
	}
	// The old path may have become a link to the new one.
	parent, err := run.RealPath(filepath.Dir(filepath.Clean(idOrPath)))
	if err != nil {
		return "", err
	}
	return p.folder.Adopt("", filepath.Join(parent, filepath.Base(idOrPath)))
}
