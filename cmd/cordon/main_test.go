package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// patience bounds a wait for something that should happen at once.
const patience = time.Minute

// binary is the built program, which every test here drives from outside.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cordon-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "cordon")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	m.Run()
}

// project is a workspace with its own CORDON_HOME and a model script.
type project struct {
	t         *testing.T
	dir, home string
}

func newProject(t *testing.T, script string) project {
	t.Parallel()
	p := project{t, t.TempDir(), t.TempDir()}
	p.check(os.WriteFile(filepath.Join(p.dir, "model.yaml"), []byte(script), 0o644))
	return p
}

func (p project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p project) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	p.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = p.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "CORDON_HOME=" + p.home, "CORDON_MODEL=script:model.yaml", noEngine(p.home)}
	cmd.Env = append(append(cmd.Env, "GORACE="+os.Getenv("GORACE")), p.tableVariables()...)
	return cmd
}

func (p project) output(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).Output()
	p.check(err)
	return string(out)
}

func (p project) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		p.t.Fatal(err)
	}
	return string(data)
}

func (p project) wait(cmd *exec.Cmd, status int) {
	p.t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("want status %d, got %v", status, err)
	}
}

func (p project) match(text string, patterns ...string) {
	p.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			p.t.Errorf("no match for %s in:\n%s", pattern, text)
		}
	}
}

// eventually waits for a condition that offers nothing to block on.
func eventually(what string, happened func() bool) error {
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("never happened: " + what)
		}
	}
	return nil
}

// countMatches counts a pattern in the files that a glob names. They may vanish meanwhile.
func countMatches(glob, pattern string) (n int) {
	paths, _ := filepath.Glob(glob)
	re := regexp.MustCompile(pattern)
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		n += len(re.FindAllIndex(data, -1))
	}
	return n
}

func awaitTrace(home string, n int, pattern string) error {
	return eventually(pattern, func() bool {
		return countMatches(home+"/projects/*/sessions/*/*.jsonl", pattern) >= n
	})
}

// noEngine keeps a test away from the machine's own engine.
func noEngine(dir string) string { return "DOCKER_HOST=unix://" + filepath.Join(dir, "none") }

func TestDemo(t *testing.T) {
	p := newProject(t, "")
	p.demo(noEngine(p.home), "landlock")
}

func (p project) demo(engine, backend string) {
	t := p.t
	cmd := exec.Command("../../testdata/demo/run.sh", binary, backend)
	cmd.Env = append(os.Environ(), "TMPDIR="+p.home, "CORDON_MAX_TURNS=1", engine)
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), "started, read-only") != 3 {
		t.Fatalf("%v\n%s", err, out)
	}
	p.match(string(out), `sandbox: `+backend, `(?m)^# Cordon$`, `decision: deny, classified write`, `decision: allow, classified unknown`, `sum := sha256`,
		`(?m)^merge +Makefile$`, `(?m)^create +go\.sum$`, `(?m)^> vet:$`)
	if left, _ := os.ReadDir(p.home); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}
