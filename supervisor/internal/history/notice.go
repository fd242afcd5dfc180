package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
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
// By is the run that did what it tells of.
func Post(dir, by string, n Notice) error {
	path := filepath.Join(dir, noticeFolder, fmt.Sprintf("%019d-%s.json", time.Now().UnixNano(), by))
	n.V = noticeVersion
	data, _ := json.Marshal(n) // A string always marshals.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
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

// Told removes a notice that the conversation now holds, or does not need.
func (n Notice) Told() error { return os.Remove(n.path) }

// Withdraw removes what a run posted, as far as it can.
func Withdraw(dir, by string) {
	notices, _ := Notices(dir)
	for _, n := range notices {
		if strings.HasSuffix(n.path, "-"+by+".json") {
			_ = n.Told() // One that stays is still true.
		}
	}
}
