package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// engine is the value of DOCKER_HOST. Tests look at it through the docker command, which shares no code of Cordon's.
type engine string

func skipOutsideCI(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func sharedEngine(t testing.TB) engine {
	t.Helper()
	if os.Getenv("DOCKER_HOST") == "" {
		skipOutsideCI(t, "DOCKER_HOST names no engine")
	}
	return engine(os.Getenv("DOCKER_HOST"))
}

// ownEngine starts an engine with no images, which the test may stop.
func ownEngine(t *testing.T) (_ engine, stop func()) {
	t.Helper()
	sharedEngine(t)
	if os.Getuid() != 0 && os.Getenv("CI") != "true" {
		t.Skip("starting an engine needs root")
	}
	dir, err := os.MkdirTemp("/tmp", "cordon-engine") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	host, err := exec.Command("../../.ci/dockerd", "start", dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, host)
	}
	stop = sync.OnceFunc(func() {
		if out, err := exec.Command("../../.ci/dockerd", "stop", dir).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
	t.Cleanup(stop)
	return engine(strings.TrimSpace(string(host))), stop
}

func (e engine) variable() string { return "DOCKER_HOST=" + string(e) }

func (e engine) docker(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("docker", append([]string{"--host", string(e)}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// containers lists those, running or not, that have a folder mounted.
func (e engine) containers(t testing.TB, dir string) []string {
	t.Helper()
	return strings.Fields(e.docker(t, "ps", "--all", "--quiet", "--filter", "volume="+dir))
}

// importImage makes an image of some of this machine's programs and their libraries.
func (e engine) importImage(t *testing.T, programs ...string) string {
	t.Helper()
	name, archive := "cordon-test:"+rand.Text(), filepath.Join(t.TempDir(), "image.tar")
	const pack = `tar -chf "$0" "$@" $(ldd "$@" | grep -o '/[^ ]*\.so[^ ]*' | sort -u)`
	if out, err := exec.Command("sh", append([]string{"-c", pack, archive}, programs...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	e.docker(t, "import", archive, name)
	t.Cleanup(func() { e.docker(t, "rmi", name) })
	return name
}

func (p project) on(e engine, args ...string) *exec.Cmd {
	cmd := p.command(args...)
	cmd.Env = append(cmd.Env, e.variable(), "CORDON_SANDBOX=docker")
	return cmd
}

// says runs cmd, checks its status, and returns both of its outputs.
func (p project) says(cmd *exec.Cmd, status int) string {
	p.t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("want status %d, got %v:\n%s", status, err, out)
	}
	return string(out)
}
