package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// during runs a writing script, which prints a line and then reads one. meanwhile comes in between.
func (p project) during(script string, meanwhile func()) (run string) {
	p.t.Helper()
	cmd := p.command("exec", "--write", "--", "sh", "-ec", script)
	stdin, err := cmd.StdinPipe()
	p.check(err)
	stdout, err := cmd.StdoutPipe()
	p.check(err)
	p.check(cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	p.check(err)
	meanwhile()
	_, err = fmt.Fprintln(stdin)
	p.check(err)
	p.wait(cmd, 0)
	return p.lastRun("exec", "read _")
}

// awaitRelease waits until a journal has the new state of a path.
func (p project) awaitRelease(path string) {
	p.check(eventually("the release of "+path, func() bool {
		journals, _ := filepath.Glob(p.home + "/projects/*/sessions/*/*.journal")
		for _, journal := range journals {
			data, _ := os.ReadFile(journal)
			for line := range strings.Lines(string(data)) {
				if strings.Contains(line, `"after"`) && strings.Contains(line, `"`+path+`"`) {
					return true
				}
			}
		}
		return false
	}))
}

func TestARunningCommandDoesNotOwnTheUsersEdit(t *testing.T) {
	const add, replace = "echo 20 >> list", "(cat list; echo 20) > $TMPDIR/new; mv $TMPDIR/new list"
	edits := []string{"sed -i s/^10/mine/ list", "printf 'XX' | dd of=list conv=notrunc"}
	for _, edit := range edits {
		for _, script := range []string{add, replace, "echo 20 >> list 2>> list"} {
			t.Run("later", func(t *testing.T) {
				p := newProject(t, "")
				p.user("seq 10 19 > list; " + edit)
				want := p.tree()
				p.user("seq 10 19 > list")
				run := p.during(script+"; echo; read _", func() { p.awaitRelease("list"); p.user(edit) })
				p.expect(0, "undo", run)
				p.expectTree(want, "after "+script+" and "+edit)
			})
		}
		// At once, or while the command has it open, the two may not be told apart.
		for _, script := range []string{add, replace, "exec 3>> list; echo 20 >&3"} {
			t.Run("at once", func(t *testing.T) {
				p := newProject(t, "")
				p.user("seq 10 19 > list")
				run := p.during(script+"; echo; read _", func() { p.user(edit) })
				if status, out := p.try("undo", run); strings.HasPrefix(p.read("list"), "10") || (status == 0) == strings.HasSuffix(p.read("list"), "20\n") {
					t.Errorf("after %s and %s, status %d left %q:\n%s", script, edit, status, p.read("list"), out)
				}
			})
		}
	}
}

func TestAFileThatStaysOpenIsUndoneWhole(t *testing.T) {
	p := newProject(t, "")
	p.user("echo old > log")
	want := p.tree()
	run := p.during("exec 3>> log 4> $TMPDIR/new; mv log moved; mv $TMPDIR/new new; touch mark; echo; read _; echo late >&3; echo late >&4",
		func() { p.awaitRelease("mark"); p.user("cat moved new") })
	p.expect(0, "undo", run)
	p.expectTree(want, "after the undo")
}

const twoEditors = `
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls:
          - {tool: run_agent, arguments: {agent: general, task: left}}
          - {tool: run_agent, arguments: {agent: general, task: right}}
      - calls: [{tool: write_file, arguments: {path: made/summary, content: both}}]
      - text: done
  - task: left
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "101", new: left}}]
      - calls: [{tool: write_file, arguments: {path: made/left, content: left}}]
      - text: done
  - task: right
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "122", new: right}}]
      - text: done
`

func TestEditsMadeAtOnceAreUndoneAloneOrTogether(t *testing.T) {
	for range 4 {
		t.Run("round", func(t *testing.T) {
			p := newProject(t, twoEditors)
			p.user("seq 101 122 > list")
			before := p.tree()
			p.expect(0, "run", "--mode=auto", "edit")
			after, task, left, right := p.tree(), p.lastRun("orchestrator", ""), p.lastRun("general", "left"), p.lastRun("general", "right")
			for _, step := range []struct{ args, list string }{
				{"undo " + left, "^101.*right"}, {"redo " + left, "^left.*right"}, {"undo " + right, "^left.*122"},
				{"undo --all " + task, "^101.*122"}, {"redo --all " + task, "^left.*right"},
				{"undo --all " + task, "^101.*122"}, {"redo " + right, "^101.*right"}, {"redo --all " + task, "^left.*right"},
			} {
				p.expect(0, strings.Fields(step.args)...)
				p.match(p.read("list"), "(?s)"+step.list+"(\n.*)?$")
			}
			p.expectTree(after, "after the last redo")
			p.match(p.expect(0, "diff", "--all", task), `(?s)\+left\n.*\+right\n.*made/left.*made/summary`)

			p.user("sed -i s/right/mine/ list")
			edited := p.tree()
			p.expect(1, "undo", "--all", task)
			p.expectTree(edited, "after a conflict")
			p.user("sed -i s/mine/right/ list")
			p.expect(0, "undo", "--all", task)
			p.expectTree(before, "after the last undo")
		})
	}
}

func TestAFailedRenameHoldsNothing(t *testing.T) {
	p := newProject(t, "")
	p.user("mkdir a b; echo old > a/x; echo old > b/y")
	run := p.during("if mv -T a b; then exit 1; fi; echo; read _", func() { p.awaitRelease("a/x"); p.user("echo mine > b/y") })
	p.expect(0, "undo", run)
	p.match(p.read("b/y"), "mine")
}

func TestUsingAFIFOIsNoConflict(t *testing.T) {
	p := newProject(t, "")
	want := p.tree()
	p.expect(0, "undo", p.write("mkfifo pipe; exec 3<> pipe; until [ pipe -nt made ] && [ -e made ]; do [ -e made ] || touch made; echo >&3; done"))
	p.expectTree(want, "after the undo")
}

// One subagent has the file open twice, and the other from the first time until after the second.
func TestInterleavedWritersAreUndoneTogether(t *testing.T) {
	await := func(name string) string { return "until [ -e " + name + " ]; do sleep 0.01; done; " }
	p := newProject(t, fmt.Sprintf(`
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls:
          - {tool: run_agent, arguments: {agent: general, task: left}}
          - {tool: run_agent, arguments: {agent: general, task: right}}
      - text: done
  - {task: left, turns: [{calls: [%s]}, {calls: [%s]}, {calls: [%s]}, {text: done}]}
  - {task: right, turns: [{calls: [%s]}, {text: done}]}
`, shellCall("exec 3>> log; echo 1 >&3; touch a; "+await("b")), shellCall("echo 3 >> log"), shellCall("touch c"),
		shellCall(await("a")+"exec 3>> log; echo 2 >&3; touch b; "+await("c")+"echo 4 >&3")))
	p.user("echo 0 > log")
	before := p.tree()
	p.expect(0, "run", "--mode=auto", "log")
	p.match(p.read("log"), `^0\n1\n2\n3\n4\n$`)
	p.expect(0, "undo", "--all", p.lastRun("orchestrator", ""))
	p.expectTree(before, "after the undo")
}
