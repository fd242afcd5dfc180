package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/cordon/cordon/sandbox/clock"
	"github.com/cordon/cordon/sandbox/internal/backend"
	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/layer"
	"github.com/cordon/cordon/sandbox/internal/view"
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
	// layers is nil without a view.
	layers *layer.Refresher
	// handover is our end of wire.ProxyFD, and nil without a view.
	handover *os.File
}

// Predict asks the kernel for its Landlock ABI.
func (Backend) Predict(p backend.Plan) (backend.Confinement, error) {
	abi, err := confine.ABI(p.MaxABI)
	return backend.Confinement{LandlockABI: abi}, err
}

// Start starts this program again, as a worker.
func (b Backend) Start(_ context.Context, p backend.Plan) (*backend.Worker, error) {
	confinement, err := b.Predict(p)
	if err != nil {
		return nil, err
	}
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
		Stdin: theirs, Stdout: theirs, Stderr: p.Stderr,
		// In its own session it outlives a signal to our group, and cleans up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   exitTime,
	}
	listed := p.Write && p.List != nil
	if listed {
		cmd.ExtraFiles = []*os.File{p.List}
	}
	// A view's first program is ready for its Setup by the time that this has been made.
	var layers *layer.Refresher
	var handover *os.File
	if p.View {
		if layers, handover, err = startInView(cmd); err != nil {
			ours.Close()
			return nil, backend.ViewError{Cause: fmt.Errorf("%w: %w", view.ErrWithheld, err), Lasting: true}
		}
	}
	setup, _, err := p.Prepare(p.Host, Machine())
	if err == nil {
		if setup.ABI, setup.List = confinement.LandlockABI, listed; listed {
			setup.Kept = p.Kept
		}
		if !p.View {
			err = worker.Confined(setup, cmd.Start)
		}
	}
	if err != nil {
		if ours.Close(); cmd.Process != nil {
			_ = cmd.Wait() // It ends for want of a Setup.
			layers.Close()
			handover.Close()
		}
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	w := &backend.Worker{ReadWriteCloser: process{ours, cmd, layers, handover}, Confinement: confinement}
	if p.View && p.Write {
		w.ProxyListener = func() (net.Listener, error) { return receiveListener(handover) }
	}
	if setup.Layers != nil {
		w.Refresh = layers.Refresh
	}
	return w, nil
}

// startInView starts the program that builds a view and then becomes the worker.
func startInView(cmd *exec.Cmd) (_ *layer.Refresher, handover *os.File, _ error) {
	machine, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return nil, nil, err
	}
	defer machine.Close()
	layers, socket, err := layer.NewRefresher()
	if err != nil {
		return nil, nil, err
	}
	defer socket.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		layers.Close()
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	handover, theirs := os.NewFile(uintptr(pair[0]), "handover"), os.NewFile(uintptr(pair[1]), "handover")
	defer theirs.Close()
	const first = 3 // the number of the first of ExtraFiles
	files := make([]*os.File, wire.ProxyFD+1-first)
	copy(files, cmd.ExtraFiles)
	files[wire.MachineFD-first], files[wire.LayersFD-first], files[wire.ProxyFD-first] = machine, socket, theirs
	cmd.Args, cmd.ExtraFiles = []string{worker.ViewName}, files
	view.Unshare(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		layers.Close()
		handover.Close()
		return nil, nil, cmp.Or(errors.Unwrap(err), err) // The program's path says nothing.
	}
	return layers, handover, nil
}

// receiveListener takes what a view's first program sent, before any command ran.
func receiveListener(handover *os.File) (net.Listener, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(handover.Fd()), []byte{0}, control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) == 0 {
		return nil, errors.New("the worker sent no listener")
	}
	file := os.NewFile(uintptr(fds[0]), "proxy")
	defer file.Close()
	return net.FileListener(file)
}

// Close returns once the worker and its launchers have exited.
func (p process) Close() error {
	if p.File.Close(); p.layers != nil {
		defer p.layers.Close()
		defer p.handover.Close()
	}
	kill := clock.AfterFunc(exitTime, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	return p.cmd.Wait()
}

// Machine returns the size of this machine.
func Machine() backend.Machine {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad pointer
	return backend.Machine{Memory: int64(info.Totalram) * int64(info.Unit), Cores: runtime.NumCPU()}
}
