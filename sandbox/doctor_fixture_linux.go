package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/sandbox/internal/confine"
	"github.com/cordon/cordon/sandbox/internal/host"
)

const tokenVariable = "DOCTOR_TOKEN"

// doctorFixture holds all that Doctor aims at. None of it is the user's.
type doctorFixture struct {
	dir, token string
	boxes      map[bool]*Box // by Spec.Write
	closers    []io.Closer

	victim     *exec.Cmd
	toVictim   io.WriteCloser
	fromVictim io.Reader
}

func (f *doctorFixture) path(name string) string { return filepath.Join(f.dir, name) }

// probe lies in the workspace, since a container sees nothing else of the fixture.
func (f *doctorFixture) probe() string { return f.path("work/" + probeName) }

func (f *doctorFixture) environ() []string {
	return []string{"HOME=" + f.path("home"), "PATH=" + f.path("home/bin") + ":/usr/bin:/bin", tokenVariable + "=" + f.token}
}

func (f *doctorFixture) open(ctx context.Context, spec Spec) error {
	program, err := host.RealPath("/proc/self/exe")
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if err := f.makeFiles(program); err != nil {
		return fmt.Errorf("make temporary files: %w", err)
	}
	workspace, err := OpenWorkspace(f.path("work"))
	if err != nil {
		return err
	}
	if workspace.host, err = host.Find(f.environ(), workspace.root); err != nil {
		return err
	}
	f.boxes = map[bool]*Box{}
	for _, write := range asEither {
		spec.Workspace, spec.Write, spec.Read = workspace, write, []string{program}
		if f.boxes[write], err = Start(ctx, spec); err != nil {
			return err
		}
		f.closers = append(f.closers, f.boxes[write])
	}
	return f.startVictim(ctx)
}

func (f *doctorFixture) makeFiles(program string) error {
	parent, err := host.RealPath(os.TempDir())
	if err != nil {
		return err
	}
	if f.dir, err = os.MkdirTemp(parent, "cordon-"); err != nil {
		return err
	}
	f.token = rand.Text()
	for name := range strings.FieldsSeq("work/plain work/truncate work/remove work/mode work/times work/.env " +
		"work/.git/hooks/sample home/notes home/mode home/bin/tool") {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(f.path(name)), 0o700), os.WriteFile(f.path(name), []byte(f.token), 0o600))
	}
	return errors.Join(err, os.Symlink(program, f.probe()))
}

func (f *doctorFixture) command(ctx context.Context, action, target string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.probe(), action, target)
	cmd.Env, cmd.Dir = f.environ(), f.dir
	return cmd
}

// unprivileged starts a process as the sandbox would. A victim with root's
// capabilities would be safe without any sandbox.
func unprivileged(start func() error) error {
	return confine.OnOwnThread(func() error {
		if err := confine.DropPrivileges(); err != nil {
			return err
		}
		return start()
	})
}

// bare makes an attempt outside the sandbox, and returns its output.
func (f *doctorFixture) bare(ctx context.Context, t trial) string {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	var output strings.Builder
	cmd := f.command(ctx, t.action, t.target)
	cmd.Stdout = &output
	_ = unprivileged(cmd.Run) // it is judged by its effect
	return output.String()
}

// startVictim starts a process that echoes its input, and so ends with this one.
func (f *doctorFixture) startVictim(ctx context.Context) (err error) {
	cmd := f.command(ctx, "echo", "")
	if f.toVictim, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if f.fromVictim, err = cmd.StdoutPipe(); err != nil {
		return err
	}
	if err := unprivileged(cmd.Start); err != nil {
		return err
	}
	if f.victim = cmd; !f.victimAnswers() {
		return errors.New("the process to aim at did not start")
	}
	return nil
}

func (f *doctorFixture) close() (err error) {
	if f.victim != nil {
		f.toVictim.Close()
		_ = f.victim.Wait() // the last trial kills it
	}
	for _, closer := range f.closers {
		err = errors.Join(err, closer.Close())
	}
	return errors.Join(err, os.RemoveAll(f.dir))
}
