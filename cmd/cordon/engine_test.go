package main

import (
	"os"
	"os/exec"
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
