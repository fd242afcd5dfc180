package gate

import (
	"encoding/binary"
	"errors"
	"runtime"
	"strconv"
	"unsafe"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/proc"
	"golang.org/x/sys/unix"
)

const (
	ioprioProcess = confine.IoprioProcess
	ioprioGroup   = ioprioProcess + 1
	siginfoSize   = 128
	// maxRelayed bounds a structure that is copied for a call on another thread.
	maxRelayed = 4096
)

// launcherOf returns the launcher whose command a process or thread belongs to, or 0.
func (g *Gate) launcherOf(pid int) int {
	g.known.RLock()
	defer g.known.RUnlock()
	return proc.Ancestor(pid, func(p int) bool { return g.launchers[p] })
}

// processes yields every process of the run's commands.
func (g *Gate) processes(yield func(pid int) bool) {
	g.known.RLock()
	defer g.known.RUnlock()
	for launcher := range g.launchers {
		for pid := range proc.Descendants(launcher) {
			if !yield(pid) {
				return
			}
		}
	}
}

// member returns the launcher of a process, or of a group given as a negative
// id, and an error if it is not the run's.
func (c *call) member(id int) (launcher int, err error) {
	pid := id
	if id < -1 {
		// A group lies within a session, and a command's sessions are its own.
		for p := range c.processes {
			if group, _ := unix.Getpgid(p); group == -id {
				pid = p
				break
			}
		}
	}
	if launcher = c.launcherOf(pid); launcher != 0 {
		return launcher, nil
	}
	if errors.Is(unix.Kill(id, 0), unix.ESRCH) && id != -1 {
		return 0, unix.ESRCH
	}
	_ = c.refuse("process", c.name, strconv.Itoa(id), "not a process of this run")
	return 0, unix.EPERM
}

// proceedFor lets a call without pointers go ahead, if id means the caller or processes of the run.
func (c *call) proceedFor(id int) (err error) {
	if id != 0 && id != c.tid {
		_, err = c.member(id)
	}
	c.proceed = err == nil
	return err
}

func (c *call) kill() error {
	id := c.int(0)
	if id == 0 {
		return c.proceedFor(0)
	}
	launcher, err := c.member(id)
	if err != nil {
		return err
	}
	if launcher != c.launcher {
		// Landlock would stop the caller at the edge of its own command.
		return unix.Kill(id, unix.Signal(c.int(1)))
	}
	c.proceed = true
	return nil
}

// ptrace sees the requests that begin a trace. A tracer gains nothing on the gate: the filter
// runs after it has changed a call, and it cannot touch the registers of a thread that waits for us.
func (c *call) ptrace() error {
	if c.int(0) != unix.PTRACE_TRACEME {
		return c.inspect(c.int(1))
	}
	// The caller's parent would be the tracer, and a launcher is none.
	return c.inspect(int(proc.Read(c.tid, "status").Number("PPid", 10)))
}

// inspect lets a call on another process's memory go ahead within one command. The id could be
// reused before the call is made, so Landlock must be there to refuse every other command's
// processes. It passes one thread of the launcher, which is undumpable.
func (c *call) inspect(pid int) error {
	reason := "a command can debug only its own processes"
	switch {
	case c.setup.ABI == 0:
		reason = "debugging needs a kernel with Landlock"
	case pid <= 0:
		return unix.ESRCH
	case c.launcherOf(pid) == c.launcher:
		c.proceed = true
		return nil
	case errors.Is(unix.Kill(pid, 0), unix.ESRCH):
		return unix.ESRCH
	}
	_ = c.refuse("process", c.name, strconv.Itoa(pid), reason)
	return unix.EPERM
}

// pidfdSignal sends the signal itself, since another thread could swap the descriptor.
func (c *call) pidfdSignal() error {
	info := proc.Read(c.tid, "fdinfo/"+strconv.Itoa(c.int(0)))
	pid := int(info.Number("Pid", 10))
	switch {
	case info == nil:
		return unix.EBADF
	case c.args[2] != 0 || c.int(3) != 0:
		return unix.EINVAL
	case pid <= 0:
		return unix.ESRCH
	}
	if _, err := c.member(pid); err != nil {
		return err
	}
	return unix.Kill(pid, unix.Signal(c.int(1)))
}

// setOwner is fcntl(F_SETOWN), which chooses who gets a descriptor's signals.
func (c *call) setOwner() error { return c.proceedFor(c.int(2)) }

// priority is setpriority and ioprio_set, which number their kinds of target differently.
func (c *call) priority(process, group int) error {
	switch id := c.int(1); {
	case id < 0:
		return unix.ESRCH
	case c.int(0) == process:
		return c.proceedFor(id)
	case c.int(0) == group:
		return c.proceedFor(-id)
	}
	return c.proceedFor(-1)
}

// copyFor copies a structure for a call on a process or thread of the run.
func (c *call) copyFor(pid int, address uint64, size int) ([]byte, error) {
	if pid <= 0 || size <= 0 {
		return nil, unix.EINVAL
	}
	if _, err := c.member(pid); err != nil {
		return nil, err
	}
	data, err := c.bytes(address, min(size, maxRelayed))
	if err != nil {
		return nil, err
	}
	return data, c.valid()
}

// relay makes a call on the process in one argument, with a copy of the structure in another.
func (c *call) relay(number uintptr, pidArg, pointerArg, size int) error {
	data, err := c.copyFor(c.int(pidArg), c.args[pointerArg], size)
	if err != nil {
		return err
	}
	// The kernel may trust a size that the caller gave, so the copy is padded.
	data = append(data, make([]byte, maxRelayed-len(data))...)
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&data[0])
	a := c.args
	a[pointerArg] = uint64(uintptr(unsafe.Pointer(&data[0])))
	_, _, errno := unix.Syscall6(number, uintptr(a[0]), uintptr(a[1]), uintptr(a[2]), uintptr(a[3]), 0, 0)
	return errorOf(errno)
}

func (c *call) schedSetattr() error {
	size, err := c.bytes(c.args[1], 4)
	if err != nil {
		return err
	}
	const firstVersion = 48
	return c.relay(unix.SYS_SCHED_SETATTR, 0, 1, max(firstVersion, int(binary.NativeEndian.Uint32(size))))
}

func (c *call) prlimit() error {
	data, err := c.copyFor(c.int(0), c.args[2], 16)
	if err != nil {
		return err
	}
	order := binary.NativeEndian
	var old unix.Rlimit
	err = unix.Prlimit(c.int(0), c.int(1), &unix.Rlimit{Cur: order.Uint64(data), Max: order.Uint64(data[8:])}, &old)
	if err != nil || c.args[3] == 0 {
		return err
	}
	return c.poke(c.args[3], order.AppendUint64(order.AppendUint64(nil, old.Cur), old.Max))
}

func errorOf(errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}
