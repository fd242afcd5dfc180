package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/gate"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"golang.org/x/sys/unix"
)

// prepare finishes what Confined began, and proves that commands can be gated.
func (w *worker) prepare(s *wire.Setup) (err error) {
	if s.Version != wire.Version {
		return fmt.Errorf("this worker speaks protocol %d, and the supervisor another", wire.Version)
	}
	if s.ABI == 0 && !s.Container {
		return errors.New("there is neither Landlock nor a container")
	}
	w.setup = s
	w.measureDisks()
	// A core dump is a write that no system call announces.
	noCores := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	if err := errors.Join(noCores, proc.Undumpable(), confine.SealDescriptors(), proc.AdoptOrphans(), checkHost()); err != nil {
		return err
	}
	if w.gate, err = gate.New(s, func(r wire.Report) { _ = w.conn.Send(wire.Reply{Report: &r}) }); err != nil {
		return err
	}
	if err := w.gate.Recover(); err != nil {
		return err
	}
	if err := w.openTunnel(); err != nil {
		return err
	}
	first, err := w.takeLauncher()
	if err != nil {
		return err
	}
	w.keepLauncher(first)
	return confine.ProbeFilter()
}

// checkHost names what would otherwise show only as failing commands.
func checkHost() error {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); strings.ContainsAny(string(scope), "23") {
		return errors.New("the gate cannot read its commands' arguments; set kernel.yama.ptrace_scope to 1")
	}
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return errors.New("this kernel does not list a process's children; it needs CONFIG_PROC_CHILDREN")
	}
	return nil
}

// boot is a container's first program. No supervisor is there to start the worker under its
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
		return errors.New("not started by a supervisor")
	}
	s := first.Setup
	inContainer(s, availableABI(s.ABI))
	err = Confined(s, func() error {
		// The image's variables could steer the Go runtime, and the worker needs none.
		return unix.Exec("/proc/self/exe", []string{Name, strconv.Itoa(fd), strconv.Itoa(s.ABI)}, []string{})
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

func inContainer(s *wire.Setup, abi int) { s.Container, s.Private, s.ABI = true, true, abi }

// handover returns the stream from its first byte, and what boot, if it ran, did to the Setup.
func handover(args []string) (in io.Reader, adjust func(*wire.Setup), err error) {
	if len(args) != 2 {
		return os.Stdin, func(*wire.Setup) {}, nil
	}
	fd, badFD := strconv.Atoi(args[0])
	abi, badABI := strconv.Atoi(args[1])
	if err := errors.Join(badFD, badABI); err != nil {
		return nil, nil, err
	}
	const whole = 1 << 62
	seen := io.NewSectionReader(os.NewFile(uintptr(fd), "setup"), 0, whole)
	return io.MultiReader(seen, os.Stdin), func(s *wire.Setup) { inContainer(s, abi) }, nil
}
