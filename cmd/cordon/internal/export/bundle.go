package export

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/traces"
)

// Bundle copies traces and ledgers from below source into a new folder, byte for byte, with the
// public keys. It walks no folder, so nothing that lies beside a trace can come along. A file
// that does not begin as a trace is left out and named. The folder appears whole or not at all.
func Bundle(dest, source string, from traces.Folder, keys []ed25519.PublicKey) (leftOut []error, err error) {
	var paths []string
	for _, run := range from.Runs {
		if err := beginsAsTrace(run.Trace); err != nil {
			leftOut = append(leftOut, fmt.Errorf("left out of the bundle: %w", err))
		} else {
			paths = append(paths, run.Trace)
		}
	}
	dest = filepath.Clean(dest)
	if err := os.MkdirAll(filepath.Dir(dest), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dest), ".cordon-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(draft)
	for _, path := range append(paths, from.Ledgers...) {
		name, err := filepath.Rel(source, path)
		if err != nil {
			return nil, err
		}
		if name == "." {
			name = filepath.Base(path)
		}
		if err := copyFile(filepath.Join(draft, name), path); err != nil {
			return nil, err
		}
	}
	if len(keys) > 0 {
		if err := os.WriteFile(filepath.Join(draft, traces.PublicKeysName), traces.EncodePublicKeys(keys...), 0o644); err != nil {
			return nil, err
		}
	}
	return leftOut, os.Rename(draft, dest)
}

func beginsAsTrace(path string) error {
	for e, err := range traces.Read(path) {
		if _, ok := e.Body.(traces.RunStart); !ok && err == nil {
			err = fmt.Errorf("%s:1: the file does not begin with run_start", path)
		}
		return err
	}
	return nil // A run that was killed at once leaves an empty trace.
}

func copyFile(dest, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return err
	}
	out, err := os.Create(dest)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
