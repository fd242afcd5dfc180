package worker

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/view"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

var errNoSupervisor = errors.New("not started by a supervisor")

// boot is the first program of a container or a view. No supervisor is there to start the worker under its
// ceiling, so boot reads the Setup and replaces itself from a confined thread. What it has
// read of the stream goes along in a memory file, for the worker to read again.
func boot() error {
	fd, err := unix.MemfdCreate("setup", 0)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	seen := os.NewFile(uintptr(fd), "setup")
	defer seen.Close()
	conn := wire.NewConn[wire.Reply, wire.Request](io.TeeReader(os.Stdin, seen), os.Stdout)
	first, err := conn.Receive()
	if err != nil || first.Setup == nil {
		return errNoSupervisor
	}
	s, reader := first.Setup, view.NoReader
	if !s.View {
		s.Container, s.ABI = true, availableABI(s.ABI)
	} else if reader, err = view.Build(s); err != nil {
		return conn.Send(wire.Reply{Ready: &wire.Ready{Err: err.Error(), NoView: true, Lasting: errors.Is(err, view.ErrWithheld)}})
	} else if err := handOverProxy(s.Writer); err != nil {
		return conn.Send(wire.Reply{Ready: &wire.Ready{Err: err.Error()}})
	}
	err = confined(s, reader, func() error {
		env := os.Environ()
		if s.Container { // The image's variables could steer the Go runtime, and the worker needs none.
			env = nil
		}
		return unix.Exec("/proc/self/exe", []string{Name, fmt.Sprint(fd, s.ABI, reader.Namespace, reader.Root)}, env)
	})
	return conn.Send(wire.Reply{Ready: &wire.Ready{Err: err.Error()}})
}

// availableABI is zero where Landlock cannot be used. The gate then judges reads as well.
func availableABI(limit int) int {
	abi, err := confine.ABI(limit)
	if err != nil || limit == wire.NoLandlock {
		return 0
	}
	return abi
}

// handover returns the stream from its first byte, and what boot, if it ran, did to the Setup.
func (w *worker) handover(args []string) (in io.Reader, adjust func(*wire.Setup), err error) {
	if w.reader = view.NoReader; len(args) != 1 {
		return os.Stdin, func(*wire.Setup) {}, nil
	}
	var fd, abi int
	if _, err := fmt.Sscan(args[0], &fd, &abi, &w.reader.Namespace, &w.reader.Root); err != nil {
		return nil, nil, errNoSupervisor
	}
	if w.reader != view.NoReader {
		if w.readerThread, err = view.Join(w.reader); err != nil {
			return nil, nil, err
		}
	}
	const whole = 1 << 62
	seen := io.NewSectionReader(os.NewFile(uintptr(fd), "setup"), 0, whole)
	return io.MultiReader(seen, os.Stdin), func(s *wire.Setup) { s.Container, s.ABI = !s.View, abi }, nil
}

// rootOf returns the root of a tier's commands, which is AT_FDCWD where that is the worker's own.
func (w *worker) rootOf(tier *wire.Tier) int {
	if tier == w.setup.Writer {
		return unix.AT_FDCWD
	}
	return w.reader.Root
}

// pathIn returns the worker's name for a path of a tier's commands.
func (w *worker) pathIn(tier *wire.Tier, path string) string {
	if root := w.rootOf(tier); root != unix.AT_FDCWD {
		return fmt.Sprint("/proc/self/fd/", root, path)
	}
	return path
}
