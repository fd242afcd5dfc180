package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"strings"
	"time"
)

// committedTimeout bounds the wait of a checkout for git's answer about one file.
const committedTimeout = time.Minute

// committed returns the hashes, with spaces between them, of the files that git could write again at a path.
// AUTO_MERGE is what its last merge wrote, conflicts included; without it none could be aborted.
// Git reads a repository that may be hostile, so it runs in the box, read-only.
func (b *Box) committed(path string) string {
	var hashes []string
	for _, tree := range []string{"HEAD", "AUTO_MERGE"} {
		hash := sha256.New()
		result, err := b.Run(context.Background(), Command{
			Args: []string{"git", "--no-replace-objects", "cat-file", "--filters", tree + ":./" + filepath.Base(path)},
			Dir:  filepath.Dir(path), Stdout: hash, Stderr: io.Discard, Timeout: committedTimeout,
		})
		if err == nil && result.ExitCode == 0 {
			hashes = append(hashes, hex.EncodeToString(hash.Sum(nil)))
		}
	}
	return strings.Join(hashes, " ")
}
