package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestUndoOfEditsKeepsLineEndings(t *testing.T) {
	p := newProject(t, `{version: 1, runs: [{turns: [{calls: [
		{tool: edit_file, arguments: {path: crlf, old: "a\nb", new: "a\nB"}},
		{tool: edit_file, arguments: {path: bom, old: "a\nb", new: "a\nB"}},
		{tool: edit_file, arguments: {path: bare, old: "a\nb", new: "a\nB"}}]}, {text: done}]}]}`)
	files := func(second, last string) {
		p.user(fmt.Sprintf(`printf 'a\r\n%[1]s\r\nc\r\nd\r\n%[2]s\r\n' > crlf
			printf '\357\273\277a\n%[1]s\nc\nd\n%[2]s\n' > bom; printf 'a\n%[1]s\nc\nd\n%[2]s' > bare`, second, last))
	}
	files("b", "mine")
	undone := p.tree()
	files("B", "e")
	edited := p.tree()
	files("b", "e")

	p.expect(0, "run", "--mode=auto", "--agent=general", "edit")
	p.expectTree(edited, "after the edits")
	files("B", "mine")
	p.expect(0, "undo", p.lastRun("general", ""))
	p.expectTree(undone, "after the undo")
}

func TestUndoOfOneOfTwoSubagents(t *testing.T) {
	// Each waits for the other, so both are going when the user writes.
	p := newProject(t, `
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls:
          - {tool: run_agent, arguments: {agent: general, task: left}}
          - {tool: run_agent, arguments: {agent: general, task: right}}
      - calls: [{tool: write_file, arguments: {path: summary, content: both}}]
      - text: done
  - task: left
    turns:
      - calls: [{tool: edit_file, arguments: {path: list, old: "10", new: left}}]
      - calls: [{tool: shell, arguments: {command: "echo left > both; echo left > left"}}]
      - calls: [{tool: shell, arguments: {command: "until [ -e mine ]; do sleep 0.01; done"}}]
      - text: done
  - task: right
    turns:
      - calls: [{tool: shell, arguments: {command: "until [ -e mine ]; do sleep 0.01; done"}}]
      - calls: [{tool: shell, arguments: {command: "sed -i s/20/right/ list"}}]
      - calls: [{tool: write_file, arguments: {path: right, content: right}}]
      - text: done
`)
	p.user("seq 10 20 > list; echo old > both")
	cmd := p.command("run", "--mode=auto", "share")
	p.check(cmd.Start())
	p.check(awaitTrace(p.home, 2, `"type":"tool_call".*until`))
	left := p.lastRun("general", "left")
	p.match(p.expect(2, "undo", left), "still going")
	p.user("sed -i s/15/user/ list; touch mine")
	p.wait(cmd, 0)

	other := p.write("echo other > both")
	want := p.tree()
	p.match(p.expect(1, "undo", left), `both`, other[:8])
	p.expectTree(want, "after a conflict")

	p.expect(0, "undo", "--skip-conflicts", "--dry-run", other)
	p.expectTree(want, "after a dry run")
	p.expect(1, "undo", "--skip-conflicts", left)
	delete(want, "left")
	want["list"] = strings.Replace(want["list"], "left", "10", 1)
	p.expectTree(want, "after undoing the rest")
	p.match(p.read("list"), `(?s)^10\n.*user.*right\n$`)
}

func TestUndoSeesOverlappingSpans(t *testing.T) {
	p := newProject(t, "")
	p.user("seq 10 30 > list")
	cmd := p.command("exec", "--write", "--", "sh", "-c", "exec 3>> list; echo last >&3; read _; : slow")
	stdin, err := cmd.StdinPipe()
	p.check(err)
	p.check(cmd.Start())
	p.check(eventually("the first write", func() bool { return strings.Contains(p.read("list"), "last") }))
	quick := p.write("echo next >> list")
	p.check(stdin.Close())
	p.wait(cmd, 0)
	want := p.tree()
	p.match(p.expect(1, "undo", p.lastRun("exec", "slow")), "list", quick[:8])
	p.expect(1, "undo", quick)
	p.expectTree(want, "after the conflicts")
}

func TestUndoAndRedoEveryKindOfChange(t *testing.T) {
	for _, script := range []string{
		"mv a renamed", "mv a d/b", "mv d moved; echo more >> moved/b", "mv a t; mv d a; mv t d", "chmod 700 a d",
		"rm -r d", "echo new > d/x.log; rm old.log", "ln -sfn d link", "rm link; mkdir link; touch link/x", "rm -r d; ln -s a d",
		"ln a hard; echo more >> hard", "mkfifo pipe", "mkdir -p x/y/z; touch x/y/z/f; chmod 555 x/y x/y/z", ": > a", `printf '\0\1' > a`,
		"echo KEY=1 > .env", "touch -- '-a b' 'new\nline' \"$(printf '\\377')\"", "chmod 0 a",
	} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t, "")
			p.user("mkdir -p d/e d/empty; echo a > a; echo b > d/b; echo c > d/e/c; echo '*.log' > .gitignore; echo log > old.log; ln -s a link")
			before := p.tree()
			run := p.write(script)
			after := p.tree()
			for range 2 {
				p.expect(0, "undo", run)
				p.expectTree(before, "after undo")
				p.expect(0, "redo", run)
				p.expectTree(after, "after redo")
			}
			p.user("chmod -R u+rwX .")
		})
	}
}

func TestUndoWithoutItsStoredCopy(t *testing.T) {
	for name, damage := range map[string]string{"missing": `rm -f "$f"`, "damaged": `chmod u+w "$f"; echo damaged-text > "$f"`} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			p.user("echo precious-old > z; echo a > a")
			run := p.write("echo new > z; echo new > a; touch made")
			want := p.tree()
			p.user(fmt.Sprintf("f=$(grep -rlx precious-old %q); %s", p.home, damage))
			if status, out := p.try("undo", run); status == 0 || !strings.Contains(out, "z: ") {
				t.Errorf("status %d:\n%s", status, out)
			}
			p.expectTree(want, "after the failed undo")
		})
	}
}

func TestUndoWritesNothingBehindALink(t *testing.T) {
	p := newProject(t, "")
	outside := project{t, t.TempDir(), ""}
	p.user("mkdir d; echo old > d/edited; echo old > d/deleted")
	run := p.write("echo new > d/edited; rm d/deleted; echo new > d/made")
	p.user(fmt.Sprintf("mv d/* %[1]q; rmdir d; ln -s %[1]q d", outside.dir))
	want := outside.tree()
	p.expect(1, "undo", run)
	p.match(p.expect(1, "undo", "--skip-conflicts", run), "d/edited")
	outside.expectTree(want, "outside")
}

func TestUndoCostsNothingForUntouchedFiles(t *testing.T) {
	p := newProject(t, "")
	p.user("git init -q; echo ignored > .gitignore; mkdir ignored; truncate -s 64G huge; echo old > a")
	// Links are the quickest names to make, and a file may have only so many.
	for i := range 100_000 {
		name := filepath.Join(p.dir, "ignored", strconv.Itoa(i))
		if i%1000 == 0 {
			p.check(os.WriteFile(name, []byte(name), 0o644))
		} else {
			p.check(os.Link(filepath.Join(p.dir, "ignored", strconv.Itoa(i-i%1000)), name))
		}
	}
	git := project{t, filepath.Join(p.dir, ".git"), ""}
	want := git.tree()
	p.expect(0, "undo", p.write("echo new > a"))
	git.expectTree(want, "in .git")
	out, err := exec.Command("du", "-sk", "--apparent-size", p.home).Output()
	p.check(err)
	if size, err := strconv.Atoi(strings.Fields(string(out))[0]); err != nil || size > 1024 || p.read("a") != "old\n" {
		t.Errorf("a holds %q, and Cordon's records take %s", p.read("a"), out)
	}
}

func TestUndoAfterProcessesRanSideBySide(t *testing.T) {
	p := newProject(t, "")
	// The same contents everywhere, so that the processes race to store them.
	p.user("for d in a b c d; do mkdir $d; for i in $(seq 30); do echo $i > $d/$i; done; done")
	want := p.tree()
	together := func(args func(dir string) []string) {
		var all []*exec.Cmd
		for _, dir := range []string{"a", "b", "c", "d"} {
			all = append(all, p.command(args(dir)...))
		}
		for _, cmd := range all {
			cmd.Stderr = t.Output()
			p.check(cmd.Start())
		}
		for _, cmd := range all {
			p.wait(cmd, 0)
		}
	}
	together(func(dir string) []string {
		return []string{"exec", "--write", "--", "sh", "-ec", "for f in " + dir + "/*; do echo new >> $f; done"}
	})
	p.match(p.read("d/30"), "new")
	together(func(dir string) []string { return []string{"undo", p.lastRun("exec", dir+"/*")} })
	p.expectTree(want, "after four undos")
}
