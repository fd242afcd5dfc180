package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// size returns what a folder takes on its disk, in KiB.
func (p project) size(dir string) int {
	p.t.Helper()
	out, err := exec.Command("sh", "-c", "du -sk "+dir).Output()
	p.check(err)
	size, err := strconv.Atoi(strings.Fields(string(out))[0])
	p.check(err)
	return size
}

func (p project) storeSize() int { return p.size(p.home + "/projects/*/store") }

func TestUndoDoesNotFoolMake(t *testing.T) {
	for name, setUp := range map[string]string{"ignored": "git init -q; echo prog > .gitignore", "without git": ""} {
		for kind, recipe := range map[string]string{"text": "cat a b > prog", "binary": "head -c 1 /dev/zero | cat a b - > prog"} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				p := newProject(t, "")
				p.user(fmt.Sprintf("%s\nprintf 'prog: a b\\n\\t%s\\n' > Makefile; echo a > a; echo b > b; make; touch -d '1 hour ago' *; echo edited > a", setUp, recipe))
				p.expect(0, "undo", p.write("make"))
				p.user("if grep -q edited prog; then exit 1; fi; make; grep -q edited prog")

				run := p.write("echo run > b; touch -d '1 minute ago' prog; make")
				p.user("echo again > a; touch -d '1 minute ago' prog; make")
				if status, out := p.try("undo", "--skip-conflicts", run); status != 0 && name == "ignored" || p.read("b") != "b\n" {
					t.Fatalf("status %d:\n%s", status, out)
				}
				p.user("make; grep -q again prog; if grep -q run prog; then exit 1; fi")
			})
		}
	}
}

func TestUndoTakesBackAMakefilesStamp(t *testing.T) {
	for _, ignored := range []string{"", "stamp", "/out"} {
		t.Run(ignored, func(t *testing.T) {
			p := newProject(t, "")
			p.user(`git init -q; echo '` + ignored + `' > .gitignore; mkdir out; printf 'out/stamp: a\n\tcp a copy; touch out/stamp\n' > Makefile
				echo a > a; make; touch -d '1 hour ago' out/stamp; echo edited > a`)
			p.expect(0, "undo", p.write("make"))
			p.user("grep -qx a copy; make; grep -qx edited copy")
		})
	}
}

func TestIgnoredFilesComeAndGoWithoutACopy(t *testing.T) {
	p := newProject(t, "")
	p.user("git init -q; printf 'deps\\n*.db\\n' > .gitignore; echo old > src; seq 1000 > my.db; mkdir deps; echo kept > deps/tracked; git add -f deps")
	before := p.tree()
	install := p.write("for i in 1 2 3; do mkdir deps/$i; head -c 1M /dev/urandom > deps/$i/lib; done; echo new | tee src deps/tracked; echo row >> my.db")
	installed := p.tree()
	if size := p.storeSize(); size > 100 {
		t.Errorf("the store takes %d KiB", size)
	}
	diff := p.expect(0, "diff", install)
	if p.match(diff, `\+\+\+ b/src`, `\+\+\+ b/deps/tracked`, `7 changed in deps, my\.db`); strings.Contains(diff, "deps/1") {
		t.Errorf("the diff shows ignored files:\n%.500s", diff)
	}
	p.match(p.expect(0, "diff", "--stat", "--ignored", install), `(?s)modify +\+1 -1 +src\n.*create +binary +deps/1/lib\n.*6 paths changed`)
	p.match(p.expect(0, "diff", install, "--", "my.db"), `(?s)^diff --git a/my.db.*\+row\n$`)

	remove := p.write("rm -r deps/[123] my.db")
	removed := p.tree()
	for _, step := range []struct {
		verb, run string
		want      tree
	}{{"undo", remove, installed}, {"undo", install, before}, {"redo", install, installed}, {"redo", remove, removed}, {"undo", remove, installed}} {
		p.expect(0, step.verb, step.run)
		p.expectTree(step.want, "after the "+step.verb)
	}
	if size := p.storeSize(); size > 200 {
		t.Errorf("with every file back in place, the store takes %d KiB", size)
	}
}

func TestTheStoreDoesNotGrowWithBuildOutput(t *testing.T) {
	// As in rustc's incremental builds, a file that has not changed is passed on under a new name.
	const build = `mkdir -p target/%[1]d; ln target/%[2]d/same target/%[1]d || head -c 200K /dev/urandom > target/%[1]d/same
		rm -rf target/%[2]d target/app target/link; head -c 2M /dev/urandom > target/app; ln target/app target/link
		head -c 100K /dev/urandom > target/%[1]d/object; echo %[1]d > main`
	for _, first := range []string{"the user", "a run"} {
		t.Run(first, func(t *testing.T) {
			p := newProject(t, "")
			p.user("git init -q; echo /target > .gitignore")
			if first == "the user" {
				p.user(fmt.Sprintf(build, 1, 0))
			}
			original, runs := p.tree(), []string{}
			for round := 2; round < 12; round++ {
				runs = append(runs, p.write(fmt.Sprintf(build, round, round-1)))
			}
			if store, one := p.storeSize(), p.size(p.dir+"/target"); store > 2*one {
				t.Errorf("after %s built first, the store takes %d KiB and a build %d", first, store, one)
			}
			for i := len(runs) - 1; i >= 0; i-- {
				p.expect(0, "undo", runs[i])
			}
			p.expectTree(original, "after every undo")
		})
	}
}

func TestUndoAtTheCap(t *testing.T) {
	p := newProject(t, "")
	p.user("seq 10000 > a")
	want := p.tree()
	p.expect(0, "exec", "--max-undo-store=50K", "--write", "--", "sh", "-c", "seq 2 10001 > a")
	run, changed := p.lastRun("exec", ""), p.tree()
	p.match(p.expect(2, "exec", "--max-undo-store=50K", "--write", "--", "sh", "-c", "echo more >> a"), "trace prune")
	p.expect(0, "undo", "--max-undo-store=50K", run)
	p.expectTree(want, "after the undo")
	p.expect(0, "redo", "--max-undo-store=50K", run)
	p.expectTree(changed, "after the redo")
}

func TestASparseFileStaysSparse(t *testing.T) {
	for _, script := range []string{"rm disk", "echo short > disk", "ln disk twin; rm disk twin"} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t, "")
			p.user("truncate -s 32M disk; echo middle >> disk; truncate -s 64M disk; cp disk ../copy")
			p.expect(0, "undo", p.write(script))
			if p.user("cmp disk ../copy"); p.size(p.dir+"/disk")+p.storeSize() > 1024 {
				t.Errorf("%s: the file takes %d KiB, and the store %d", script, p.size(p.dir+"/disk"), p.storeSize())
			}
		})
	}
}
