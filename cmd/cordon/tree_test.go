package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// tree maps each path of a workspace to its mode and its contents or target.
type tree map[string]string

func (p project) tree() tree {
	p.t.Helper()
	found := tree{}
	p.check(filepath.Walk(p.dir, func(path string, info fs.FileInfo, err error) error {
		if os.IsNotExist(err) {
			return nil // The worker of a killed Cordon is clearing up.
		}
		if err != nil || path == p.dir || info.Name() == "model.yaml" {
			return err
		}
		text, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			text = string(data)
		}
		found[path[len(p.dir)+1:]] = info.Mode().String() + " " + text
		return nil
	}))
	return found
}

func (p project) expectTree(want tree, when string) {
	p.t.Helper()
	p.compareTrees(p.tree(), want, when)
}

func (p project) compareTrees(got, want tree, when string) {
	p.t.Helper()
	all := maps.Clone(want)
	maps.Copy(all, got)
	var wrong strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if got[path] != want[path] {
			fmt.Fprintf(&wrong, "%s: got %.400q, want %.400q\n", path, got[path], want[path])
		}
	}
	if wrong.Len() > 0 {
		p.t.Fatalf("%s:\n%s", when, &wrong)
	}
}

// user runs a script outside Cordon.
func (p project) user(script string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// try returns Cordon's exit status and all that it printed.
func (p project) try(args ...string) (int, string) {
	cmd := p.command(args...)
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func (p project) expect(status int, args ...string) string {
	p.t.Helper()
	got, out := p.try(args...)
	if got != status {
		p.t.Fatalf("cordon %q: status %d, want %d\n%s", args, got, status, out)
	}
	return out
}

// write runs a script as a writing run, and returns the run's id.
func (p project) write(script string) string {
	p.t.Helper()
	p.expect(0, "exec", "--write", "--", "sh", "-ec", script)
	return p.lastRun("exec", "")
}

// lastRun returns the id of an agent's latest run whose task holds some text, or "".
func (p project) lastRun(agent, task string) (id string) {
	p.t.Helper()
	out, _ := p.command("runs", "--json").Output() // A trace that a kill tore is reported, and the rest listed.
	for line := range strings.Lines(string(out)) {
		var run struct{ ID, Agent, Task string }
		p.check(json.Unmarshal([]byte(line), &run))
		if run.Agent == agent && strings.Contains(run.Task, task) {
			id = run.ID
		}
	}
	return id
}
