package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestNothingOutlivesASignal(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		for _, name := range []string{"run", "exec"} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				// The mark is a whole argument of the double-forked shell, and of nothing else.
				mark := rand.Text()
				command := fmt.Sprintf(`echo so-$((1+1))-far; (sh -c 'sleep 100; :' %s &); sleep 100`, mark)
				p := newProject(t, fmt.Sprintf(`{version: 1, runs: [{turns: [{calls: [{tool: shell, arguments: {command: %q}}]}]}]}`, command))
				cmd := p.command("run", "wait")
				if name == "exec" {
					cmd = p.command("exec", "--", "sh", "-c", command)
				}
				alive := func() bool { return countMatches("/proc/[0-9]*/cmdline", `\x00`+mark+`\x00`) > 0 }
				p.check(cmd.Start())
				p.check(eventually("the orphan starts", alive))
				p.match(p.output("runs", "--json"), `"status":"running"`)

				p.check(cmd.Process.Signal(signal))
				p.wait(cmd, status)
				p.check(eventually("the orphan ends", func() bool { return !alive() }))
				p.match(p.output("runs", "--json"), `"status":"stopped"`)
				trace := p.output("trace", "show", "--json")
				p.match(trace, `"type":"tool_call".*`+mark)
				if signal != syscall.SIGKILL {
					p.match(trace, `"type":"run_end".*"status":"stopped"`)
				}
				if signal != syscall.SIGKILL && name == "run" {
					p.match(trace, `"type":"tool_result".*so-2-far`)
				}
			})
		}
	}
}

func TestClosedStdoutStillEndsTheTrace(t *testing.T) {
	for _, args := range [][]string{{"exec", "--", "yes"}, {"run", "--json", "--max-turns=100000", "loop"}} {
		t.Run(args[0], func(t *testing.T) {
			p := newProject(t, `{version: 1, runs: [{repeat: true, turns: [{calls: [{tool: list_dir, arguments: {path: .}}]}]}]}`)
			cmd := p.command(args...)
			stdout, err := cmd.StdoutPipe()
			p.check(err)
			p.check(cmd.Start())
			_, err = bufio.NewReader(stdout).ReadString('\n')
			p.check(err)
			p.check(stdout.Close())
			p.wait(cmd, 141)
			p.match(p.output("trace", "show", "--json"), `"type":"run_end"`)
		})
	}
}

func TestLostAnswerIsAFailure(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{text: hello}]}]}`)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	p.check(err)
	defer full.Close()
	cmd := p.command("run", "greet")
	cmd.Stdout = full
	p.check(cmd.Start())
	p.wait(cmd, 4)
}
