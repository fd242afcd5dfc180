package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"time"
)

// committedTimeout bounds the wait of a checkout for git's answer about one file.
const committedTimeout = time.Minute

// committed returns the hash of the file that a checkout of HEAD would put at a path, or "".
// Git reads a repository that may be hostile, so it runs in the box, read-only.
func (b *Box) committed(path string) string {
	hash := sha256.New()
	result, err := b.Run(context.Background(), Command{
		Args: []string{"git", "--no-replace-objects", "cat-file", "--filters", "HEAD:./" + filepath.Base(path)},
		Dir:  filepath.Dir(path), Stdout: hash, Stderr: io.Discard, Timeout: committedTimeout,
	})
	if err != nil || result.ExitCode != 0 {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
