package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxLockWait = 10 * time.Second
	lockPoll    = 2 * time.Millisecond
)

// lockAndRead takes the lock that keeps two runs from changing one file at once. It
// polls, since a blocked flock cannot be cancelled. A file system without locks goes without.
func lockAndRead(ctx context.Context, f *os.File) (state, error) {
	wait, cancel := context.WithTimeout(ctx, maxLockWait)
	defer cancel()
	for errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		select {
		case <-wait.Done():
			return state{}, errors.New("another process has the file locked, so nothing was written: try again when it has finished")
		case <-time.After(lockPoll):
		}
	}
	content, err := readContent(ctx, f)
	changed, statErr := changeTime(f.Fd()) // after the read, so that it covers all of the content
	return state{content: content, digest: digest(content), exists: true, changed: changed}, errors.Join(err, statErr)
}

func readContent(ctx context.Context, f *os.File) (string, error) {
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() > maxChangeBytes {
		return "", errTooLarge
	}
	var b strings.Builder
	b.Grow(int(info.Size()))
	if _, err := io.Copy(&b, io.NewSectionReader(f, 0, maxChangeBytes+1)); err != nil {
		return "", err
	}
	if b.Len() > maxChangeBytes {
		return "", errTooLarge
	}
	return b.String(), ctx.Err()
}

// overwrite changes f in place, which keeps its mode, owner, links and attributes.
// The part that makes the file longer goes first: it claims the space on any file
// system, and if it fails no old byte has been touched.
func overwrite(f *os.File, before, after string) error {
	shared, same := min(len(before), len(after)), 0
	for same < shared && before[same] == after[same] {
		same++
	}
	if _, err := f.WriteAt([]byte(after[shared:]), int64(shared)); err != nil {
		return restore(f, before, same, same, err)
	}
	if n, err := f.WriteAt([]byte(after[same:shared]), int64(same)); err != nil {
		return restore(f, before, same, same+n, err)
	}
	if len(after) < len(before) {
		if err := f.Truncate(int64(len(after))); err != nil {
			return restore(f, before, same, shared, err)
		}
	}
	return nil
}

// restore puts back the old length and the overwritten bytes after a failure.
func restore(f *os.File, before string, start, end int, cause error) error {
	cut := f.Truncate(int64(len(before)))
	_, err := f.WriteAt([]byte(before[start:end]), int64(start))
	if err = errors.Join(cut, err); err != nil {
		return fmt.Errorf("%w; the file may be partly written, since restoring it failed too: %w", cause, err)
	}
	return fmt.Errorf("%w; the content is as it was", cause)
}
