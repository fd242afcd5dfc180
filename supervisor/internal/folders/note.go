package folders

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const noteVersion = 1

// note says where a folder was last seen, and which records are its own. It is stored twice:
// under the folder's id, and under that of the path.
type note struct {
	V int `json:"v"`
	// Path is the id of the path, and Name is its text, which JSON may not keep whole.
	Path string `json:"path"`
	Name string `json:"name"`
	// Folder and Lasting are the folder's identity.
	Folder  string `json:"folder"`
	Lasting bool   `json:"lasting"`
	// History and Trust name folders under projects/.
	History string `json:"history"`
	Trust   string `json:"trust"`
	// Home is the identity of the notes' own folder, which differs once they have been restored or copied.
	Home string `json:"home"`
}

func isID(text string) bool {
	raw, err := hex.DecodeString(text)
	return err == nil && len(raw) == idBytes
}

func (r Registry) notesDir() string { return filepath.Join(r.home, "folders") }

func (r Registry) notePath(id string) string { return filepath.Join(r.notesDir(), id+".json") }

// read gives the zero note for one that is damaged: it grants nothing, but counts as found.
func (r Registry) read(id string) (n note, found bool, err error) {
	data, err := os.ReadFile(r.notePath(id))
	if err != nil {
		return note{}, !errors.Is(err, fs.ErrNotExist), nil
	}
	switch err := json.Unmarshal(data, &n); {
	case n.V > noteVersion:
		return note{}, true, fmt.Errorf("%s has version %d, and this Cordon reads version %d; upgrade Cordon", r.notePath(id), n.V, noteVersion)
	case err != nil || n.V != noteVersion || !isID(n.Folder) || !isID(n.History) || !isID(n.Trust):
		return note{}, true, nil
	}
	return n, true, nil
}

// write needs no lock: a reader sees one whole note or another.
func (r Registry) write(id string, n note) error {
	if stored, _, err := r.read(id); err != nil || stored == n {
		return err
	}
	data, _ := json.Marshal(n) // Every field always marshals.
	return renameio.WriteFile(r.notePath(id), append(data, '\n'), 0o600, renameio.WithTempDir(r.notesDir()))
}
