package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAWriteOverAChangedFileIsRefused(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "model.yaml", `
version: 1
runs:
  - task: meddle
    turns:
      - calls: [{tool: edit_file, arguments: {path: agent, old: old, new: theirs}}, {tool: write_file, arguments: {path: made, content: theirs}}]
      - text: done
  - agent: orchestrator
    turns:
      - calls:
          - {tool: read_file, arguments: {path: link}}
          - {tool: read_file, arguments: {path: user}}
          - {tool: read_file, arguments: {path: own}}
          - {tool: run_agent, arguments: {agent: general, task: meddle}}
      - calls:
          - {tool: write_file, arguments: {path: ./agent, content: lost}}
          - {tool: write_file, arguments: {path: made, content: lost}}
          - {tool: write_file, arguments: {path: own, content: first}}
      - text: "{{results}}"
      - calls: [{tool: write_file, arguments: {path: user, content: lost}}, {tool: write_file, arguments: {path: own, content: second}}]
      - text: "{{results}}"
`)
		p.user("printf old | tee agent user own; ln -s agent link")
		out := p.says(cordon("run", "--mode=auto", "work"), 0)
		p.match(out, `agent: the file changed since you read`, `made: the file was created or changed`, `Wrote own`)
		p.user("touch -r user time; printf new > user; touch -r time user")
		out = p.says(cordon("run", "--mode=auto", "--resume", "last", "go on"), 0)
		p.match(out, `user: the file changed since you read`)
		p.match(p.read("agent")+p.read("made")+p.read("user")+p.read("own"), `^theirstheirsnewsecond$`)
	})
}

func TestAReadCountsOnlyFromTheNextTurn(t *testing.T) {
	p := newProject(t, `
version: 1
runs:
  - turns:
      - calls: [{tool: read_file, arguments: {path: notes}}]
      - text: read
      - calls:
          - {tool: read_file, arguments: {path: notes, limit: 1}}
          - {tool: read_file, arguments: {path: notes, offset: 2}}
          - {tool: write_file, arguments: {path: notes, content: blind}}
      - text: "{{results}}"
      - calls: [{tool: write_file, arguments: {path: notes, content: first}}, {tool: write_file, arguments: {path: notes, content: second}}]
      - text: written
`)
	p.save(p.dir, "notes", "old\n")
	p.output("run", "work")
	p.save(p.dir, "notes", "old\nthe user's\n")
	p.match(p.output("run", "--mode=auto", "--resume", "last", "go on"), `the file changed since you read`, `same turn`)
	p.match(p.read("notes"), `the user's`)
	p.output("run", "--mode=auto", "--resume", "last", "go on")
	p.match(p.read("notes"), `^second$`)
}

func TestTheGlobalIgnoreFileHidesFromSearchesAndTheIndex(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "model.yaml", `{version: 1, runs: [{turns: [{calls: [{tool: grep, arguments: {pattern: "d[o]g"}}]}, {text: "{{results}}"}]}]}`)
		p.user("git init -q; echo dog | tee private.md kept.md; echo '!kept.md' >.gitignore")
		home := p.t.TempDir()
		config := p.save(home, "config", "[core]\nexcludesFile="+p.save(home, "ignore", "\uFEFF*.md\r\n"))
		for _, args := range [][]string{{"run", "look"}, {"index", "add", "."}, {"index", "list"}} {
			cmd := cordon(args...)
			cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+config)
			if out := p.says(cmd, 0); strings.Contains(out, "private.md") || args[1] != "add" && !strings.Contains(out, "kept.md") {
				p.t.Errorf("%s: %s", args, out)
			}
		}
		p.match(p.says(cordon("run", "look"), 0), `private.md`) // The control.
		p.user("echo private.md >patterns; git config core.excludesFile patterns")
		p.match(p.says(cordon("run", "look"), 0), `(?m)^kept.md:1:dog\n$`)
	})
}

func TestFileToolsKeepLineEndsAndEncodings(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "model.yaml", `{version: 1, runs: [{turns: [{calls: [
			{tool: write_file, arguments: {path: windows, content: "a\nb\n"}},
			{tool: edit_file, arguments: {path: latin, old: size, new: Größe}},
			{tool: read_file, arguments: {path: wide}},
			{tool: grep, arguments: {pattern: hi}},
			{tool: read_file, arguments: {path: mac}},
			{tool: grep, arguments: {pattern: ^two$}},
			{tool: edit_file, arguments: {path: wide, old: i, new: é}}]}, {text: "{{results}}"}]}]}`)
		p.save(p.dir, "windows", "\uFEFFa\r\n")
		p.save(p.dir, "mac", "one\rtwo\r")
		p.save(p.dir, "latin", "caf\xe9 size\n")
		p.save(p.dir, "wide", "\xff\xfeh\x00i\x00")
		p.match(p.says(cordon("run", "--mode=auto", "work"), 0), `latin: the file is not UTF-8`, `1\thi`, `wide:1:hi`, `2\ttwo`, `mac:2:two`)
		for name, want := range map[string]string{"windows": "\uFEFFa\r\nb\r\n", "latin": "caf\xe9 size\n", "wide": "\xff\xfeh\x00\xe9\x00"} {
			if got := p.read(name); got != want {
				p.t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	})
}
