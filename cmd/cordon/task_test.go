package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const answerOnly = "version: 1\nruns: [{turns: [{text: done}]}]"

// startPiped starts cmd with an open pipe for stdin, and returns once stderr has shown a text.
func (p project) startPiped(cmd *exec.Cmd, first, until string) io.WriteCloser {
	stdin, err := cmd.StdinPipe()
	p.check(err)
	stderr, err := cmd.StderrPipe()
	p.check(err)
	p.check(cmd.Start())
	_, err = io.WriteString(stdin, first)
	p.check(err)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), until) {
			return stdin
		}
	}
	p.t.Fatalf("stderr never showed %q", until)
	return nil
}

func TestASilentPipeDoesNotHangARun(t *testing.T) {
	p := newProject(t, answerOnly)
	cmd := p.command("run", "explain")
	p.startPiped(cmd, "", "going on without stdin")
	p.wait(cmd, 0)
}

func TestASlowProducerIsReadToItsEnd(t *testing.T) {
	p := newProject(t, answerOnly)
	cmd := p.command("run", "explain")
	stdin := p.startPiped(cmd, "early\n", "waiting for the end of stdin")
	_, err := io.WriteString(stdin, "late\n")
	p.check(err)
	p.check(stdin.Close())
	p.wait(cmd, 0)
	p.match(p.output("trace", "show", "--json"), `early\\nlate`)
}

func TestStdinThatComesTooLateLeavesTheRunIncomplete(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [{tool: shell, arguments: {command: "until test -e go; do sleep 0.1; done"}}]}, {text: done}]}]}`)
	cmd := p.command("run", "--mode", "auto", "explain")
	_, err := io.WriteString(p.startPiped(cmd, "", "going on without stdin"), "late\n")
	p.check(err)
	p.check(os.WriteFile(filepath.Join(p.dir, "go"), nil, 0o644))
	p.wait(cmd, statusIncomplete)
}
