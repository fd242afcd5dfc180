package worker

import (
	"errors"
	"fmt"
	"os"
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
	if w.gate, err = gate.New(s, w.reader.Root, func(r wire.Report) { _ = w.conn.Send(wire.Reply{Report: &r}) }); err != nil {
		return err
	}
	if err := w.gate.Recover(); err != nil {
		return err
	}
	if err := w.openTunnel(); err != nil {
		return err
	}
	first, err := w.takeLauncher(s.Widest())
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
