package main

import (
	"os/exec"
	"strings"
	"testing"
)

// newRepository is on the branch feat, with a stash, a tag, and work that is staged, unstaged and untracked.
func newRepository(t *testing.T) project { return newProject(t, "").withRepository() }

func (p project) withRepository() project {
	p.user(`git init -qb main; git config user.name Test; git config user.email test@example.com; echo model.yaml > .git/info/exclude
		echo old > a; echo old > b; echo old > c; git add .; git commit -qm old; git tag -am old v1; git branch side/x
		git checkout -qb spare; echo spare > c; git commit -qam spare
		git checkout -qb feat main; echo feat > a; echo feat > f; git add .; git commit -qm feat; git pack-refs --all
		echo more >> f; git commit -qam more; echo stashed > b; git stash -q
		echo staged > b; git add b; echo unstaged >> b; echo mine > untracked`)
	return p
}

// repository shows all that git knows of the one in a folder, and its files. It must be sound.
func (p project) repository(dir string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", `cd "$0"; export GIT_OPTIONAL_LOCKS=0; git fsck --no-dangling --no-progress 2>&1 | grep -v ^notice || true
		git fsck >/dev/null 2>&1; git for-each-ref; git stash list; git reflog --all --format='%gD %H %gs' | sort; git ls-files -sv; git status
		git log --all --format=%H | sort; find . -name .git -prune -o -type f -print -exec cat {} \; | sort`, dir)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("the repository is broken: %v\n%s", err, out)
	}
	return string(out)
}

func (p project) expectRepository(dir, want, when string) {
	p.t.Helper()
	if got := p.repository(dir); got != want {
		p.t.Fatalf("%s:\n%s\nwant:\n%s", when, got, want)
	}
}

// undoAndRedo checks that a script's work in a repository goes and comes back, whatever the user has git tidy in between.
func (p project) undoAndRedo(dir, script, tidy string) {
	p.t.Helper()
	before := p.repository(dir)
	run := p.write(script)
	after := p.repository(dir)
	for i, verb := range []string{"undo", "undo", "redo", "undo"} {
		p.user("cd " + dir + "; " + tidy)
		out := p.expect(0, verb, run)
		if strings.Contains(out, "stays") || strings.Contains(out, ".git/objects") || i == 1 && !strings.Contains(out, "nothing to undo") {
			p.t.Errorf("the %s says:\n%s", verb, out)
		}
		p.expectRepository(dir, map[string]string{"undo": before, "redo": after}[verb], "after the "+verb+", which said:\n"+out)
	}
}

func TestUndoPutsGitBack(t *testing.T) {
	const tidy = "git status >/dev/null; git gc -q"
	for name, c := range map[string]struct{ script, tidy string }{
		"stash and switch": {"git stash -qu && git checkout -q main; echo edited > a; echo new > n", "true"},
		"the same, packed": {"git stash -qu && git checkout -q main; echo edited > a", tidy},
		"commit":           {"echo new > n; git add .; git commit -qm new; git tag v2; git checkout -qb next; git commit -q --amend -m again", tidy},
		"deletions":        {"git branch -qD spare side/x; git branch side; git tag -d v1; git stash drop -q; git branch -m renamed", tidy},
		"rebase":           {"git reset -q --hard; echo feat > c; git commit -qam c; git rebase spare || true", "git status >/dev/null"},
		"away and back":    {"git checkout -qb away; sleep 0.3; git commit -qam away; sleep 0.3; git checkout -q feat; sleep 0.3; echo new > n; git add n", "true"},
		"gc": {`git stash clear; git reset -q --hard main; git gc -q; git branch -qD spare
			git reflog expire --expire=now --all; git gc -q --prune=now`, "true"},
	} {
		t.Run(name, func(t *testing.T) { newRepository(t).undoAndRedo(".", c.script, c.tidy) })
	}
}

func TestUndoOfAFirstCommitAndInNestedRepositories(t *testing.T) {
	p := newRepository(t)
	p.user(`git init -qb main fresh; git clone -q . deps/clone; git -c protocol.file.allow=always submodule -q add "$PWD" lib/refs`)
	const commit = "; echo new > n; git add n; git -c user.name=T -c user.email=t@example.com commit -qm new"
	for _, dir := range []string{"fresh", "deps/clone", "lib/refs"} {
		p.undoAndRedo(dir, "cd "+dir+commit, "true")
	}
}

func TestUndoInALinkedWorktree(t *testing.T) {
	t.Run("commit", func(t *testing.T) {
		p := newRepository(t)
		p.user(`main=` + t.TempDir() + `; mv .git * "$main"; git -C "$main" worktree add -q "$PWD" spare; mv "$main/model.yaml" .`)
		p.undoAndRedo(".", "echo new > a; git commit -qam new; git checkout -q main; git branch -qD side/x; git stash drop -q", "git gc -q")
	})
}

func TestGitFoldersCannotBeEmptied(t *testing.T) {
	t.Run("by accident", func(t *testing.T) {
		p := newRepository(t)
		p.user("git clone -q . deps/clone; echo deps >> .git/info/exclude")
		before, nested := p.repository("."), p.repository("deps/clone")
		for _, script := range []string{
			"rm -rf .git && git init", "find .git -type f -delete", "> .git/index", "mv .git/refs/heads heads", "echo 0 > .git/refs/heads/main",
			"grep -rl feat .git | xargs sed -i s/feat/new/", "chmod -R 644 .git/refs",
		} {
			status, out := p.try("exec", "--write", "--", "sh", "-c", script+" 2>/dev/null")
			if status == 0 || strings.Count(out, "changed only through git") != 1 {
				t.Errorf("%s: status %d\n%s", script, status, out)
			}
			p.expectRepository(".", before, "after "+script)
		}
		p.expect(1, "exec", "--write", "--", "rm", "-rf", "deps")
		p.user("git -C deps/clone fsck; git -C deps/clone diff --cached --quiet")
		p.expect(0, "undo", p.lastRun("exec", ""))
		p.expectRepository("deps/clone", nested, "after rm -rf")

		p.user("touch .git/index.lock; mkdir .git/rebase-merge; touch .git/rebase-merge/onto")
		p.write("rm -r .git/index.lock .git/rebase-merge; echo more >> .git/info/exclude")
		p.undoAndRedo(".", "git rev-parse main > .git/refs/heads/spare.lock; mv .git/refs/heads/spare.lock .git/refs/heads/spare", "true")
	})
	t.Run("by posing as git", func(t *testing.T) {
		p := newRepository(t)
		before := p.repository(".")
		run := p.write(`cp "$(command -v find)" git; ./git .git -type f -delete || true; cp /bin/sh git; ./git -c 'echo junk > .git/HEAD'`)
		p.user("test ! -e .git/index; test ! -e .git/packed-refs")
		p.expect(0, "undo", run)
		p.expectRepository(".", before, "after the undo")
	})
}

func TestUndoLeavesWhatGitHasMovedOnFrom(t *testing.T) {
	for name, c := range map[string]struct {
		run, user   string
		status      int
		says, check string
	}{
		"a later commit": {"echo run > c; git commit -qm run c", "git commit -qm user", 0, `branch feat stays.*it was at [0-9a-f]{40}`,
			"git log -1 | grep user; git diff --cached --quiet; grep old c"},
		"a later commit of its staging": {"echo run > c; git add c", "git commit -qm user", 0, "index stays", "git diff --cached --quiet"},
		"later staging": {"echo run > c; git commit -qm run c", "git add untracked", 0, "branch feat goes",
			`test "$(git status -s | tr '\n' ,)" = 'MM b,A  untracked,'`},
		"its branch in use": {"git branch new", "git checkout -q new", 0, "new stays.*checked out", "git rev-parse new"},
		"work on its branch": {"git checkout -qb new; echo run > c", "git commit -qm user", 0, "HEAD stays",
			"git log -1 | grep user; grep old c"},
		"work after a switch": {"git stash -qu; git checkout -q main", "git commit -q --allow-empty -m user", 1, "switch from feat to main",
			"grep old a; git stash list | grep '{1}'"},
		"a later stash": {"git stash drop -q", "git stash -q", 0, "git stash store ID` brings back [0-9a-f]{40}", "git stash show -p | grep unstaged"},
		"pruned":        {"git branch -qD spare", "git reflog expire --expire=now --all; git gc -q --prune=now", 0, "spare stays.*pruned", "true"},
		"a name taken":  {"git branch -qD spare", "git branch spare/y; git pack-refs --all", 0, "spare stays.*spare/y", "true"},
		"a push": {`git init -q --bare "$TMPDIR/r"; git commit -qm run; git -c remote.o.url="$TMPDIR/r" -c 'remote.o.fetch=refs/heads/*:refs/remotes/o/*' push -q o feat`,
			"true", 0, "o/feat stays.*pushed", "git log -1 o/feat | grep run; git log -1 | grep more"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRepository(t)
			run := p.write(c.run)
			p.user(c.user)
			p.match(p.expect(c.status, "undo", run), c.says)
			p.user(c.check)
			want := p.repository(".")
			p.expect(c.status, "undo", run)
			p.expectRepository(".", want, "after a second undo")
		})
	}
}

func TestUndoKeepsAStashWhoseFilesConflict(t *testing.T) {
	p := newRepository(t)
	run := p.write("git stash -qu")
	p.user("echo other > untracked")
	p.match(p.expect(1, "undo", "--skip-conflicts", run), "the stash stays")
	p.user("git show stash^3:untracked | grep mine; rm untracked")
	p.expect(0, "undo", run)
	p.user("grep mine untracked; test $(git stash list | wc -l) = 1")
}

func TestGitsFilesStayOutOfSight(t *testing.T) {
	p := newRepository(t)
	p.user("seq 3000 | split -l1 -a3 - many; git add .; git commit -qm many; touch -d '1 hour ago' many*")
	p.write("git status >/dev/null")
	if size := p.storeSize(); size > 64 {
		t.Errorf("after git status the store takes %d KiB", size)
	}
	run := p.write("echo new > a; git commit -qam new")
	diff := p.expect(0, "diff", run)
	if p.match(diff, `\+new`, "also changed: the index; branch feat"); strings.Contains(diff, ".git") ||
		countMatches(p.home+"/projects/*/sessions/*/*.jsonl", `"type":"changes".*\.git/`) > 0 {
		t.Errorf("the diff or the trace shows git's files:\n%s", diff)
	}
}

func TestUndoOfAWholeTasksCommits(t *testing.T) {
	p := newProject(t, `
version: 1
runs:
  - agent: orchestrator
    turns:
      - calls: [{tool: shell, arguments: {command: "git stash -qu && git checkout -qb task main"}}]
      - calls: [{tool: run_agent, arguments: {agent: general, task: part}}]
      - calls: [{tool: shell, arguments: {command: "echo last > c; git commit -qam last"}}]
      - text: done
  - task: part
    turns:
      - calls: [{tool: shell, arguments: {command: "echo part > b; git commit -qam part"}}]
      - text: done
`).withRepository()
	before := p.repository(".")
	p.expect(0, "run", "--mode=auto", "commit")
	p.user("test $(git rev-list --count main..task) = 2")
	after, task := p.repository("."), p.lastRun("orchestrator", "")
	for _, verb := range []string{"undo", "redo", "undo"} {
		out := p.expect(0, verb, "--all", task)
		p.expectRepository(".", map[string]string{"undo": before, "redo": after}[verb], "after the "+verb+", which said:\n"+out)
	}
}

func TestUndoRemovesTheLockOfAKilledGit(t *testing.T) {
	p := newRepository(t)
	before := p.repository(".")
	run := p.write(`echo new > a; GIT_EDITOR='kill -9 $PPID; :' git commit -a || test -e .git/index.lock`)
	p.expect(0, "undo", run)
	p.expectRepository(".", before, "after the undo")
	p.user("git add a")
}

func TestUndoPutsConfigurationBack(t *testing.T) {
	p := newRepository(t)
	p.user("cp .git/config .git/config.was")
	run := p.write(`git config user.name Other; git clone -q . clone; git worktree add -q wt
		mkdir .vscode; echo '{"editor.tabSize": 2}' > .vscode/settings.json`)
	const done = `test "$(git config user.name)" = Other; git -C clone fsck; git -C wt diff --exit-code; grep tabSize .vscode/settings.json`
	const undone = `cmp .git/config .git/config.was; test ! -e .vscode; test ! -e wt; test ! -e clone/.git/HEAD; test "$(git worktree list | wc -l)" = 1`
	p.user(done)
	for _, step := range [][2]string{{"undo", undone}, {"redo", done}, {"undo", undone}} {
		p.expect(0, step[0], run)
		p.user(step[1])
	}
	p.write("rm -rf clone")
	p.user("test ! -e clone")
}
