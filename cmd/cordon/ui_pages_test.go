package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const scribes = `
version: 1
runs:
  - task: share out
    turns:
      - calls: [{tool: write_file, arguments: {path: own, content: "mine\n"}}]
      - calls: [{tool: run_agent, arguments: {agent: general, task: scribble}}]
      - text: all written
  - task: scribble
    turns:
      - calls: [{tool: shell, arguments: {command: "echo first > a; echo second > b"}}]
      - text: "**scribbled**"
`

func TestUIUndoesTheMainSessionsOwnChanges(t *testing.T) {
	w := newProject(t, scribes).inTmux("80", "24", binary, "--mode", "auto")
	w.see(idle)
	w.enter("share out")
	w.seeAnswer(`all written`)
	w.check(awaitTrace(w.home, 2, `"type":"run_end"`))
	w.enter("/undo")
	w.see(`Undo orchestrator`, `\+mine`, `y undo`)
	w.press("y")
	w.see(`Undid orchestrator`)
	w.match(w.read("own")+"|"+w.read("a"), `^\|first\n$`)
	w.enter("/redo")
	w.see(`y redo`)
	w.press("y")
	w.see(`Redid orchestrator`)
	w.match(w.read("own"), `^mine\n$`)
}

func TestUIResumesEntersASubagentAndSkipsAConflict(t *testing.T) {
	p := newProject(t, scribes)
	p.output("run", "--mode", "auto", "share out")
	p.check(os.WriteFile(filepath.Join(p.dir, "a"), []byte("edited\n"), 0o600))
	w := p.inTmux("80", "24", binary)
	w.see(idle)
	w.press("C-o")
	w.see(`Earlier sessions`)
	w.press("Down", "Enter")
	w.see(`all written`)
	w.press("C-o")
	w.see(`└ ✓ general`)
	w.press("End", "Enter")
	w.see(`❯ scribble`, `(?m)^ scribbled`)
	w.press("Tab")
	w.see(`decision: allow`)
	w.press("Tab")
	w.see(`\+first`, `\+second`)
	w.enter("/undo")
	w.see(`conflict +a: `, `s skip the conflicts`)
	w.press("s")
	w.see(`Undid general \w+: 1 path`)
	w.match(w.read("own")+"|"+w.read("a")+"|"+w.read("b"), `^mine\n\|edited\n\|$`)
	w.press("Escape")
	w.see(`This run has been undone`)
}

func TestUITrustsAnAgentOnlyOnceItsRightsWereShown(t *testing.T) {
	p := newProject(t, scribes)
	folder := filepath.Join(p.dir, ".cordon", "agents")
	p.check(os.MkdirAll(folder, 0o700))
	definition := "---\nname: audit\ndescription: Audits.\ntools: full\n---\n\x1b[2J\n" + strings.Repeat("padding\n", 60)
	p.check(os.WriteFile(filepath.Join(folder, "audit.md"), []byte(definition), 0o600))
	w := p.inTmux("80", "24", binary)
	w.see(idle)
	w.enter("/agents")
	w.see(`❯ audit +untrusted`)
	w.press("Enter")
	w.see(`\\x1b\[2J`, `read on`)
	w.press("y", "End")
	w.see(`tier: +full`, `y trust`)
	w.match(p.output("agents", "list"), `audit.*untrusted`)
	w.press("y")
	w.see(`audit +ready`)
}
