// Package trust stores the user's approvals of what a repository defines: agents and MCP servers.
// It hides the files' format and locking, and touches only the folder that it is given.
// Whatever it cannot read approves nothing.
package trust

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/lockedfile"
)

const version = 1

// Approval is kept by name, so approved bytes cannot be renamed over another definition.
type Approval struct {
	SHA256 string `toml:"sha256"`
	// Text serves only to show what has changed since.
	Text string `toml:"text,omitempty"`
}

// Store holds one project's approvals of one kind.
type Store struct {
	path string
	// kind names the file's table of approvals.
	kind string
	// oldDir, if set, may hold approvals as a JSON file each. The first change moves them to path.
	oldDir string
}

// Agents returns the store of agents in dir, which must lie outside the workspace.
func Agents(dir string) Store {
	return Store{path: filepath.Join(dir, "agent_trust.toml"), kind: "agents"}
}

// Servers is Agents for MCP servers.
func Servers(dir string) Store {
	return Store{path: filepath.Join(dir, "mcp_trust.toml"), kind: "servers", oldDir: filepath.Join(dir, "mcp_trust")}
}

// file has one of its two tables.
type file struct {
	Version int                 `toml:"version"`
	Agents  map[string]Approval `toml:"agents,omitempty"`
	Servers map[string]Approval `toml:"servers,omitempty"`
}

func (f *file) table(kind string) *map[string]Approval {
	if kind == "agents" {
		return &f.Agents
	}
	return &f.Servers
}

// Read returns the approvals by name.
func (s Store) Read() (map[string]Approval, error) {
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s.readOldDir(), nil
	} else if err != nil {
		return nil, err
	}
	f := file{Agents: map[string]Approval{}, Servers: map[string]Approval{}}
	switch err := toml.Unmarshal(data, &f); {
	case f.Version > version:
		return nil, fmt.Errorf("%s has version %d, and this Cordon reads version %d; upgrade Cordon", s.path, f.Version, version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w); delete it and trust the %s again", s.path, err, s.kind)
	case f.Version != version:
		return nil, fmt.Errorf("%s has no version; delete it and trust the %s again", s.path, s.kind)
	}
	return *f.table(s.kind), nil
}

func (s Store) readOldDir() map[string]Approval {
	all := map[string]Approval{}
	entries, _ := os.ReadDir(s.oldDir) // Most often there is none.
	for _, entry := range entries {
		var old struct {
			Version int
			SHA256  string
		}
		name, nameErr := hex.DecodeString(strings.TrimSuffix(entry.Name(), ".json"))
		data, err := os.ReadFile(filepath.Join(s.oldDir, entry.Name()))
		if errors.Join(nameErr, err, json.Unmarshal(data, &old)) == nil && old.Version == version {
			all[string(name)] = Approval{SHA256: old.SHA256}
		}
	}
	return all
}

// Add records an approval, in place of any other of that name.
func (s Store) Add(name string, a Approval) error {
	return s.change(func(all map[string]Approval) { all[name] = a })
}

// Remove forgets the approval of a name, and reports whether there was one.
func (s Store) Remove(name string) (had bool, err error) {
	err = s.change(func(all map[string]Approval) {
		_, had = all[name]
		delete(all, name)
	})
	return had, err
}

// change loses no entry to a concurrent writer, and a crash leaves the old file or the new.
func (s Store) change(edit func(map[string]Approval)) error {
	dir := filepath.Dir(s.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := lockedfile.OpenFile(s.path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	all, err := s.Read()
	if err != nil {
		return err
	}
	edit(all)
	f := file{Version: version}
	*f.table(s.kind) = all
	data, err := toml.Marshal(f)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(s.path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	// Left there, it would bring back a withdrawn approval once the file was deleted.
	return os.RemoveAll(s.oldDir)
}
