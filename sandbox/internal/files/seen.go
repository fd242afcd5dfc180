package files

import (
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

const (
	absent   = "absent" // the digest of a file that does not exist
	allLines = math.MaxInt32
)

var (
	errChanged = errors.New("the file changed since you read or wrote it, so nothing was written: " +
		"read it again with read_file, and keep that change in what you write")
	errChangedUnread = errors.New("the file was created or changed while you worked, and you have not read it, so nothing was written: " +
		"read it with read_file, and keep what it holds in what you write")
	errRemoved = errors.New("the file was removed or moved since you read or wrote it, so nothing was written: " +
		"find out why, and repeat this call only if it should exist again")
)

// mayReplace returns an error if writing a whole file over this one could lose what the model has not seen.
// Times decide only where there is no earlier content to compare.
func (c *call) mayReplace(now state) error {
	switch seen := c.Seen; {
	case !now.exists && seen.Digest != "" && seen.Digest != absent:
		return errRemoved
	case !now.exists, now.content == "" && (seen.Digest == "" || seen.Digest == absent):
		return nil
	case seen.Digest == "" && (c.Since.IsZero() || now.changed.Before(c.Since)):
		return nil
	case seen.Digest == "", seen.Digest == absent:
		return errChangedUnread
	case seen.Digest != now.digest:
		return errChanged
	case seen.Lines != allLines:
		return fmt.Errorf("you have read only part of the file, so nothing was written: use edit_file, or first call read_file with offset %d "+
			"and read to the end; a file with a line that read_file cuts can be replaced only in the shell", seen.Lines+1)
	}
	return nil
}

// seenAfter says what the model knows of a file that it has changed. An edit shows it nothing of the rest.
func (c *call) seenAfter(before state, after string) wire.Seen {
	switch {
	case c.Tool == "write_file", c.mayReplace(before) == nil:
		return wire.Seen{Digest: digest(after), Lines: allLines}
	case c.Seen.Digest == before.digest:
		return wire.Seen{Digest: digest(after)}
	}
	return c.Seen
}

// seenOnReading adds lines first to last of the content with this digest to those that were read before.
func (c *call) seenOnReading(digest string, first, last int) wire.Seen {
	seen := wire.Seen{Digest: digest}
	if c.Seen.Digest == digest {
		seen = c.Seen
	}
	if first-1 <= seen.Lines {
		seen.Lines = max(seen.Lines, last)
	}
	return seen
}

// changeTime is the one time of a file that no program can set back.
func changeTime(fd uintptr) (time.Time, error) {
	var st unix.Stat_t
	err := unix.Fstat(int(fd), &st)
	return time.Unix(st.Ctim.Unix()), err
}
