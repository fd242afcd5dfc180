package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/supervisor/internal/flock"
)

const headVersion = 1

// ErrBusy means that a run of the session is going on elsewhere.
var ErrBusy = errors.New("it is in use by another Cordon")

// A Head names the run that holds a session's conversation.
type Head struct {
	V     int    `json:"v"`
	Run   string `json:"run"`
	Agent string `json:"agent,omitempty"` // empty for the orchestrator
}

// Path returns the file of a run's history, in its session's folder.
func Path(dir, run string) string { return filepath.Join(dir, run+".history") }

// HasHead reports whether a session has a conversation, though perhaps a damaged one.
func HasHead(dir string) bool {
	return !errors.Is(unix.Access(dir+"/head.json", unix.F_OK), unix.ENOENT)
}

// ReadHead returns an error that matches fs.ErrNotExist if the session has no conversation.
func ReadHead(dir string) (h Head, err error) {
	path := filepath.Join(dir, "head.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return h, err
	}
	if err = json.Unmarshal(data, &h); err == nil {
		err = checkVersion(h.V, headVersion)
	}
	if err != nil {
		return h, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return h, nil
}

// WriteHead moves the head in one step. The caller holds the session's lock.
func WriteHead(dir string, h Head) error {
	h.V = headVersion
	return writeJSON(filepath.Join(dir, "head.json"), h)
}

// writeJSON replaces a file in one step.
func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Lock takes a session's folder for the caller alone, until unlock or the death of the process.
func Lock(dir string) (unlock func(), err error) {
	if unlock, err = flock.Folder(dir, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrBusy
	}
	return unlock, err
}
