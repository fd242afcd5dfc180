package main

import (
	"syscall"
	"testing"
)

func TestResumeAfterASignalRunsNoCallTwice(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newProject(t, `{version: 1, runs: [{turns: [{calls: [
				{tool: shell, arguments: {command: "echo 1 >> log; echo first-result"}},
				{tool: shell, arguments: {command: "echo 2 >> log; sleep 100"}},
				{tool: shell, arguments: {command: "echo 3 >> log"}}]}, {text: resumed}, {text: again}]}]}`)
			refused := func(pattern string, args ...string) {
				cmd := p.command(append([]string{"run"}, args...)...)
				out, _ := cmd.CombinedOutput()
				if p.match(string(out), pattern); cmd.ProcessState.ExitCode() != 2 {
					t.Errorf("%v: status %d", args, cmd.ProcessState.ExitCode())
				}
			}
			refused("no session to resume", "--resume")
			cmd := p.command("run", "--mode=auto", "three steps")
			p.check(cmd.Start())
			p.check(eventually("the second call starts", func() bool { return p.read("log") == "1\n2\n" }))
			refused("in use by another Cordon", "--resume")
			p.check(cmd.Process.Signal(signal))
			p.wait(cmd, status)

			listed := p.output("sessions", "--json")
			p.match(listed, `"task":"three steps".*"status":"stopped".*"resumable":true`)
			refused("no session of this project matches", "--resume", "nosuch")
			p.match(p.output("run", "--mode=auto", "--resume", listed[len(`{"id":"`):][:8]), "^resumed\n$")
			p.match(p.output("run", "--resume", "one more thing"), "^again\n$")
			p.match(p.output("sessions"), `^SESSION.*\n\w+ +orchestrator +done .* three steps\n$`)
			if got := p.read("log"); got != "1\n2\n" {
				t.Errorf("the log is %q", got)
			}
			results := `"results":\[{"call":"call_1_1"[^}]*first-result[^}]*},{"call":"call_1_2"[^}]*},{"call":"call_1_3"[^}]*Not run[^}]*}\]`
			if n := countMatches(p.home+"/projects/*/sessions/*/*.history", results); n != 1 {
				t.Errorf("%d histories have one result for each call", n)
			}
		})
	}
}
