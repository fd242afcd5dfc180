package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	noticeVersion = 1
	noticeFolder  = "notices"
)

// A Notice is something that happened outside a conversation, and waits until its model has been told.
type Notice struct {
	V int `json:"v"`
	// Run is the task that the notice is about: a run, or a subagent's parent.
	Run  string `json:"run,omitempty"`
	Text string `json:"text"`

	path string
}

// Post leaves a notice in a session's folder, in one step. It needs no lock, so any process can post.
func Post(dir, id, text string) error {
	path := filepath.Join(dir, noticeFolder, fmt.Sprintf("%019d-%s.json", time.Now().UnixNano(), id))
	data, _ := json.Marshal(Notice{V: noticeVersion, Text: text}) // A string always marshals.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Notices returns those that wait in a session's folder, oldest first. A damaged one hides no other.
func Notices(dir string) (notices []Notice, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, noticeFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		n := Notice{path: filepath.Join(dir, noticeFolder, entry.Name())}
		if filepath.Ext(n.path) != ".json" {
			continue
		}
		if data, readErr := os.ReadFile(n.path); readErr != nil || json.Unmarshal(data, &n) != nil || n.V != noticeVersion {
			err = errors.Join(err, readErr, fmt.Errorf("%s is damaged, or from a newer Cordon", n.path))
			continue
		}
		notices = append(notices, n)
	}
	return notices, err
}

// Told removes a notice that the conversation now holds.
func (n Notice) Told() error { return os.Remove(n.path) }
