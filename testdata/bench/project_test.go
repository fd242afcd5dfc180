package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// project is a workspace with a Cordon home of its own.
type project struct {
	*testing.T
	dir, home string
	env       []string
}

func newProject(t *testing.T) *project { return &project{T: t, dir: t.TempDir(), home: t.TempDir()} }

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), args[0], args[1:]...)
	cmd.Dir = p.dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "CORDON_") || strings.HasPrefix(v, "OPENAI_") || strings.HasPrefix(v, "OTEL_")
	})
	cmd.Env = slices.Concat(inherited, []string{"CORDON_HOME=" + p.home, "CODEX_HOME=" + p.home, "CORDON_SANDBOX=landlock"}, p.env)
	return cmd
}

// run returns a whole process's output and time.
func (p *project) run(args ...string) (string, time.Duration) {
	p.Helper()
	cmd := p.command(args...)
	var out, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &stderr
	started := time.Now()
	if err := cmd.Run(); err != nil {
		p.Fatalf("%q: %v\n%s", args, err, &stderr)
	}
	return out.String(), time.Since(started)
}

func (p *project) process(args ...string) func() time.Duration {
	return func() time.Duration {
		_, took := p.run(args...)
		return took
	}
}

type object = map[string]any // as JSON

func tool(name string, arguments object) object { return object{"tool": name, "arguments": arguments} }

func shell(command string, write bool) object {
	return tool("shell", object{"command": command, "write": write})
}

type event struct {
	Type, Run, Tool, Output string
	Time                    time.Time
	Failed                  bool
}

// results runs a task, and returns the orchestrator's tool results from its trace. No tool may fail.
func (p *project) results(flags ...string) (found []event) {
	p.Helper()
	p.run(slices.Concat([]string{*cordon, "run", "--mode", "auto", "--max-calls", "1000"}, flags, []string{"measure"})...)
	listing, _ := p.run(*cordon, "runs", "--json")
	for line := range strings.Lines(listing) {
		var run struct{ Parent, Status, Trace string }
		must(p.T, json.Unmarshal([]byte(line), &run))
		if run.Status != "done" {
			p.Fatalf("a run did not finish: %s", line)
		}
		if results := p.resultsIn(run.Trace); run.Parent == "" {
			found = results // the latest run is the last
		}
	}
	return found
}

func (p *project) resultsIn(trace string) (results []event) {
	data, err := os.ReadFile(trace)
	must(p.T, err)
	for line := range bytes.Lines(data) {
		var e event
		must(p.T, json.Unmarshal(line, &e))
		if e.Failed {
			p.Fatalf("a call failed: %s", line)
		}
		if e.Type == "tool_result" {
			results = append(results, e)
		}
	}
	return results
}

// calls makes one call n times in a started run. Each is timed from the result before it
// to its own, which covers the decision, the trace, the history and the journal.
func (p *project) calls(n int, call object) (last event, each time.Duration) {
	p.Helper()
	calls := append([]object{shell("true", false)}, slices.Repeat([]object{call}, n)...)
	script, err := json.Marshal(object{"version": 1, "runs": []object{{"turns": []object{{"calls": calls}, {"text": "Done."}}}}})
	must(p.T, err)
	file := filepath.Join(p.home, "script.json")
	must(p.T, os.WriteFile(file, script, 0o600))
	results := p.results("--model", "script:"+file)
	if len(results) != len(calls) {
		p.Fatalf("%d results for %d calls", len(results), len(calls))
	}
	return results[n], results[n].Time.Sub(results[0].Time) / time.Duration(n)
}

func (p *project) call(n int, call object) func() time.Duration {
	return func() time.Duration {
		_, each := p.calls(n, call)
		return each
	}
}
