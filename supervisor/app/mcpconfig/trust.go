package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/supervisor"
)

// approval is a file of its own for each server, so writers need no lock, and a torn one trusts nothing.
type approval struct {
	Version int    `json:"version"`
	SHA256  string `json:"sha256"`
}

func trustPath(p supervisor.Project, name string) string {
	return filepath.Join(p.TrustDir(), "mcp_trust", fmt.Sprintf("%x.json", name))
}

func checkTrust(p supervisor.Project, e Entry) (status, problem string) {
	data, err := os.ReadFile(trustPath(p, e.Name))
	var a approval
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Untrusted, ""
	case err != nil || json.Unmarshal(data, &a) != nil || a.Version != formatVersion:
		return Untrusted, "the record of its approval cannot be read"
	case a.SHA256 != e.SHA256:
		return Untrusted, "it has changed since it was trusted"
	}
	return Ready, ""
}

// Trust records the approval of an entry as it was read, whatever its file holds by now.
func Trust(p supervisor.Project, e Entry) error {
	path := trustPath(p, e.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	data, _ := json.Marshal(approval{formatVersion, e.SHA256}) // A number and a string always marshal.
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

// Untrust forgets the approval of a name, and reports whether there was one.
func Untrust(p supervisor.Project, name string) (had bool, err error) {
	if err = os.Remove(trustPath(p, name)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
