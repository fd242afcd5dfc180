package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTrustQuestion(t *testing.T) {
	p := newProject(t, "version: 1\nruns:\n  - {task: go, turns: [{text: finished}]}\n")
	p.check(os.MkdirAll(filepath.Join(p.dir, ".cordon/agents"), 0o755))
	save := func(tools, prompt string) {
		p.check(os.WriteFile(filepath.Join(p.dir, ".cordon/agents/a.md"), []byte("---\ntools: "+tools+"\n---\n"+prompt+"\n"), 0o644))
	}
	const question = `Trust it\? \[.*?\] `
	save("Read", "You \x1b[2Jlook.")
	term := p.onTerminal(p.command("run", "--agent", "a", "go"), "y\n")
	screen := term.expect(question)
	p.match(screen, `│ You \S+look\.`, `tools: +read_file\s`, `model: +the session's`)
	if strings.Contains(screen, "\x1b[2J") {
		t.Error("an escape sequence reached the terminal")
	}
	save("full", "You write.")
	term.send("y\n")
	p.match(term.finish(0), `finished`)
	p.match(p.output("trace", "show", "--json"), `"tools":\["read_file"\]`)

	term = p.onTerminal(p.command("run", "--agent", "a", "go"), "")
	p.match(term.expect(question), `has changed`, `│ -tools: Read`, `│ \+tools: full`, `tier: +full`)
	term.send("\n")
	p.match(term.finish(2), `untrusted`)

	term = p.onTerminal(p.command("agents", "trust", "a"), "")
	term.expect(question)
	term.send("y\n")
	term.finish(0)
	p.match(p.onTerminal(p.command("run", "--agent", "a", "go"), "").finish(0), `finished`)
}
