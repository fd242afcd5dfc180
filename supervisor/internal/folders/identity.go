// Package folders ties a project's records to its folder, whatever that is called.
//
// A folder is known by what the file system says of it and no copy can share, so nothing is kept in the
// project. History and trust both follow a rename. Where the folder cannot be recognised, history stays
// with the path, and trust with the folder that was given it.
package folders

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// idBytes is the length of the ids of folders, paths and records.
const idBytes = 12

// identity tells a folder from every other.
type identity struct {
	id string
	// lasting is set if the id holds for the folder's life, through renames and reboots.
	lasting bool
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:idBytes])
}

// identify leaves out device numbers, which change from one boot to the next.
func identify(dir string) (identity, error) {
	mark, err := lastingMark(dir)
	if err != nil {
		return identity{}, &os.PathError{Op: "stat", Path: dir, Err: err}
	}
	if mark == "" {
		return passingIdentity(dir)
	}
	return identity{digest(mark), true}, nil
}

// passingIdentity rests on a change time, which a copy cannot keep. It lapses when that moves,
// so a file that git writes once is preferred to the folder itself.
func passingIdentity(dir string) (identity, error) {
	var stat unix.Stat_t
	for _, name := range []string{".git/description", ".git", "."} {
		if unix.Lstat(filepath.Join(dir, name), &stat) == nil && (name == "." || stat.Mode&unix.S_IFMT == unix.S_IFREG) {
			return identity{id: digest(fmt.Sprintf("passing %q %d %d", dir, stat.Ino, stat.Ctim.Nano()))}, nil
		}
	}
	return identity{}, fmt.Errorf("%q is gone", dir)
}
