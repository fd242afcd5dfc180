package main

import (
	"os/exec"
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

func TestFileToolsKeepLineEndsAndEncodings(t *testing.T) {
	onEachBackend(t, func(p project, cordon func(...string) *exec.Cmd) {
		p.save(p.dir, "model.yaml", `{version: 1, runs: [{turns: [{calls: [
			{tool: write_file, arguments: {path: windows, content: "a\nb\n"}},
			{tool: edit_file, arguments: {path: latin, old: size, new: Größe}},
			{tool: read_file, arguments: {path: wide}},
			{tool: grep, arguments: {pattern: hi}},
			{tool: edit_file, arguments: {path: wide, old: i, new: é}}]}, {text: "{{results}}"}]}]}`)
		p.save(p.dir, "windows", "\uFEFFa\r\n")
		p.save(p.dir, "latin", "caf\xe9 size\n")
		p.save(p.dir, "wide", "\xff\xfeh\x00i\x00")
		p.match(p.says(cordon("run", "--mode=auto", "work"), 0), `latin: the file is not UTF-8`, `1\thi`, `wide:1:hi`)
		for name, want := range map[string]string{"windows": "\uFEFFa\r\nb\r\n", "latin": "caf\xe9 size\n", "wide": "\xff\xfeh\x00\xe9\x00"} {
			if got := p.read(name); got != want {
				p.t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	})
}
