package mask

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy/text"
)

const (
	keyFile   = "fingerprint.key"
	keyPrefix = "cordon-fingerprint-v1 "
	keyBytes  = 32
	// fingerprintBytes tells values apart, and is short enough to read.
	fingerprintBytes = 8
)

// Key makes fingerprints. Without it, a guess at a value cannot be tested against one.
type Key []byte

// LoadKey reads the key in a folder, and makes it if there is none.
func LoadKey(dir string) (Key, error) {
	path := filepath.Join(dir, keyFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(path); err == nil {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the key for secrets' fingerprints: %w", err)
	}
	digits, versioned := strings.CutPrefix(strings.TrimSpace(text.Decode(data)), keyPrefix)
	key, err := hex.DecodeString(digits)
	if !versioned || err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("%s is not a version 1 fingerprint key; move it away, and Cordon makes a new one", path)
	}
	return key, nil
}

// createKey links a whole file into place, so that runs which start together agree on one key.
func createKey(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), keyFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // Never fails.
	_, err = fmt.Fprintf(draft, "%s%x\n", keyPrefix, key)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Fingerprints returns the start of each value's HMAC-SHA-256, sorted so that the order tells nothing.
func (k Key) Fingerprints(values []string) []string {
	var prints []string
	for _, value := range values {
		mac := hmac.New(sha256.New, k)
		mac.Write([]byte(value))
		prints = append(prints, hex.EncodeToString(mac.Sum(nil)[:fingerprintBytes]))
	}
	slices.Sort(prints)
	return slices.Compact(prints)
}
