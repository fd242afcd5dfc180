package history

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/cordon/cordon/sandbox"
)

const (
	seenVersion = 1
	seenName    = "seen.json"
)

// Seen is what a conversation has seen of files, so that write_file can refuse to erase the rest.
type Seen struct {
	V int `json:"v"`
	// Since is when the conversation began.
	Since time.Time `json:"since"`
	// Files is keyed by real path, which in the workspace is relative to it.
	Files map[string]sandbox.Seen `json:"files"`
}

// NewSeen starts the record of a conversation that begins now.
func NewSeen() *Seen {
	return &Seen{V: seenVersion, Since: time.Now(), Files: map[string]sandbox.Seen{}}
}

// ReadSeen returns the record in a session's folder. If that is missing or
// unreadable, every file counts as changed until it has been read again.
func ReadSeen(dir string) *Seen {
	var s Seen
	data, err := os.ReadFile(filepath.Join(dir, seenName))
	if err != nil || json.Unmarshal(data, &s) != nil || s.V != seenVersion || s.Since.IsZero() || s.Files == nil {
		return &Seen{V: seenVersion, Since: time.Unix(0, 0), Files: map[string]sandbox.Seen{}}
	}
	return &s
}

// Write replaces the record in one step. The caller holds the session's lock.
func (s *Seen) Write(dir string) error { return writeJSON(filepath.Join(dir, seenName), s) }
