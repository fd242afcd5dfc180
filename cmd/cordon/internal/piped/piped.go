// Package piped reads a command's redirected input, without hanging on a pipe that was merely left open.
//
// Nothing tells such a pipe from one whose writer is slow to begin, so the wait for the first
// byte is bounded. Once that byte has come, the input is read to its end.
package piped

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// openPipeWait is the wait for a first byte from the program that started Cordon.
	openPipeWait = 3 * time.Second
	// pipelineWait is how long the other commands of a shell's pipeline may be both silent and idle.
	pipelineWait = 8 * time.Second
	// busyTicks, in hundredths of a second of processor time, is more than a polling loop uses in pipelineWait.
	busyTicks = 5
	slowAfter = 2 * time.Second
)

// ErrSilent means that nothing came, and that the input has not ended.
var ErrSilent = errors.New("it is open and silent")

// Options says how to Read.
type Options struct {
	MaxBytes int64
	// Timeout bounds the whole read, if it is not zero.
	Timeout time.Duration
	// Optional lets Read give up with ErrSilent.
	Optional bool
	// OnSlow is called once if the input does not end promptly.
	OnSlow func()
}

// IsRedirected reports whether f is a file, a pipe or a socket, and so no terminal or other device.
func IsRedirected(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0)
}

// Read returns the input, or its first MaxBytes. After a timeout f is still being read.
func Read(f *os.File, o Options) ([]byte, error) {
	defer time.AfterFunc(slowAfter, o.OnSlow).Stop()
	var data []byte
	done := make(chan error, 1)
	go func() {
		err := ErrSilent
		if !o.Optional || awaitFirstByte(f) {
			data, err = io.ReadAll(io.LimitReader(f, o.MaxBytes))
		}
		done <- err
	}()
	var expired <-chan time.Time
	if o.Timeout > 0 {
		expired = time.After(o.Timeout)
	}
	select {
	case err := <-done:
		return data, err
	case <-expired:
		return nil, fmt.Errorf("it did not end within %s (--timeout)", o.Timeout)
	}
}

// Unread reports whether input is waiting, and takes none of it.
func Unread(f *os.File) bool {
	waiting, err := unix.IoctlGetInt(int(f.Fd()), bytesWaiting)
	return err == nil && waiting > 0 && IsRedirected(f)
}

// awaitFirstByte waits for the first byte or the end, for as long as the pipeline is at work: a build or a test run can be silent for minutes.
func awaitFirstByte(f *os.File) bool {
	if readable(f, 0) {
		return true
	}
	before, inPipeline := pipelineTicks(f)
	if !inPipeline {
		return readable(f, openPipeWait)
	}
	for !readable(f, pipelineWait) {
		after, _ := pipelineTicks(f)
		if max(after-before, before-after) < busyTicks {
			return false
		}
		before = after
	}
	return true
}

// readable is also true of an error, which the read then names.
func readable(f *os.File, wait time.Duration) bool {
	for end := time.Now().Add(wait); ; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}, int(max(time.Until(end).Milliseconds(), 0)))
		if !errors.Is(err, unix.EINTR) {
			return ready != 0
		}
	}
}
