package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor"
)

// settleBackend refuses a flag that Landlock would ignore. A variable or a key
// may stand for all commands, so it just does not apply there.
func settleBackend(c *cli.Context, s *supervisor.Sandbox) (err error) {
	imageFlag := c.IsSet("image") && s.Image != ""
	if imageFlag && s.Backend == "" {
		s.Backend = sandbox.Docker
	}
	switch {
	case sandbox.FeaturesOf(s.Backend).Container:
	case imageFlag:
		return usage(errors.New("--image applies only to the docker sandbox"), "use --sandbox docker")
	case c.IsSet("max-cpus"):
		return usage(errors.New("--max-cpus applies only to the docker sandbox"), "use --sandbox docker")
	}
	if runtime.GOOS != "linux" {
		s.Worker, err = packagedWorker()
	}
	return err
}

func notifyOn(w io.Writer) func(string) {
	return func(line string) { fmt.Fprintln(w, "cordon:", plain.Line(line)) }
}

// packagedWorker names the Linux build that lies beside this program, which a package manager may have linked to.
func packagedWorker() (string, error) {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	return filepath.Join(filepath.Dir(program), "cordon-linux-"+runtime.GOARCH), err
}
