package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/wire"
	"github.com/cordon/cordon/sandbox/internal/worker"
	"golang.org/x/sys/unix"
)

// exitTime is how long a worker gets to end its commands and empty its scratch folder.
const exitTime = 30 * time.Second

// workerEnv lets most workers end before their first garbage collection.
var workerEnv = []string{"GOGC=200"}

// process is a worker that runs as our child.
type process struct {
	*os.File
	cmd *exec.Cmd
}

// startWorker starts this program again, as a worker. complaints gets its standard error.
func startWorker(setup *wire.Setup, recorder Recorder, complaints io.Writer) (io.ReadWriteCloser, error) {
	// Unlike a pipe, a socket cannot be opened again through /proc.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(pair[0], true)
	}
	if err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "worker"), os.NewFile(uintptr(pair[1]), "supervisor")
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{worker.Name}, Dir: "/",
		// A nil Env would pass on our whole environment, provider keys included.
		Env:   workerEnv,
		Stdin: theirs, Stdout: theirs, Stderr: complaints,
		// In its own session it outlives a signal to our group, and cleans up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   exitTime,
	}
	if setup.List = setup.Writer != nil && recorder.List != nil; setup.List {
		cmd.ExtraFiles, setup.Kept = []*os.File{recorder.List}, recorder.Kept
	}
	if err := worker.Confined(setup, cmd.Start); err != nil {
		ours.Close()
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return process{ours, cmd}, nil
}

// Close returns once the worker and its launchers have exited.
func (p process) Close() error {
	p.File.Close()
	impatience := clock.AfterFunc(exitTime, func() { _ = p.cmd.Process.Kill() })
	defer impatience.Stop()
	return p.cmd.Wait()
}

func machineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad pointer
	return int64(info.Totalram) * int64(info.Unit)
}

func landlockABI(limit int) (int, error) { return confine.ABI(limit) }
