package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pelletier/go-toml/v2"
)

const trustVersion = 1

type trustFile struct {
	Version int                 `toml:"version"`
	Agents  map[string]approval `toml:"agents"`
}

// approval is kept by name, so approved bytes cannot be renamed over another agent.
type approval struct {
	SHA256 string `toml:"sha256"`
	// Text serves only to show what has changed since.
	Text string `toml:"text"`
}

func (p Places) trustPath() string { return filepath.Join(p.Records, "agent_trust.toml") }

// Trust records the approval of an entry as it was read, whatever its file holds by now.
func (p Places) Trust(e Entry) error {
	return p.changeTrust(func(all map[string]approval) { all[e.Name] = approval{e.SHA256, e.Text} })
}

// Untrust forgets the approval of a name, and reports whether there was one.
func (p Places) Untrust(name string) (had bool, err error) {
	err = p.changeTrust(func(all map[string]approval) {
		_, had = all[name]
		delete(all, name)
	})
	return had, err
}

// StillTrusted reports whether every definition that needs an approval has one now.
func (p Places) StillTrusted(defs []Definition) bool {
	approved, _ := p.readTrust() // An unreadable file approves nothing.
	return !slices.ContainsFunc(defs, func(d Definition) bool { return d.NeedsTrust && approved[d.Name].SHA256 != d.SHA256 })
}

func (p Places) readTrust() (map[string]approval, error) {
	file := trustFile{Agents: map[string]approval{}}
	data, err := os.ReadFile(p.trustPath())
	if errors.Is(err, fs.ErrNotExist) {
		return file.Agents, nil
	}
	if err != nil {
		return nil, err
	}
	switch err := toml.Unmarshal(data, &file); {
	case file.Version > trustVersion:
		return nil, fmt.Errorf("%s has version %d, and this Cordon reads version %d; upgrade Cordon", p.trustPath(), file.Version, trustVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w); delete it and trust the agents again", p.trustPath(), err)
	case file.Version != trustVersion:
		return nil, fmt.Errorf("%s has no version; delete it and trust the agents again", p.trustPath())
	}
	return file.Agents, nil
}

// changeTrust loses no entry to a concurrent writer, and a crash leaves the old file or the new.
func (p Places) changeTrust(change func(map[string]approval)) error {
	if err := os.MkdirAll(p.Records, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(p.trustPath()+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", p.trustPath(), err)
	}
	all, err := p.readTrust()
	if err != nil {
		return err
	}
	change(all)
	data, err := toml.Marshal(trustFile{trustVersion, all})
	if err != nil {
		return err
	}
	f, err := os.OpenFile(p.trustPath()+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), p.trustPath())
}
