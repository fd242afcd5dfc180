package sandbox

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// newRepository makes a workspace with a remote, an editor task and a hook.
func newRepository(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	f.prepare(`rm -r .git; git init -qb main; git config user.name Test; git config user.email test@example.com
		mkdir .vscode; echo '{"tasks": []}' > .vscode/tasks.json; echo 'exit 0' > .git/hooks/pre-push; git add -A; git commit -qm main
		git clone -q . ../outside/source; cd ../outside/source; git rm -qr .vscode; git -c user.name=T -c user.email=t@example.com commit -qm plain
		cd $top/ws; git remote add origin ../outside/source; git fetch -q origin`)
	return f
}

// configuration shows every file of git's and editors' configuration.
func (f *fixture) configuration() string {
	f.Helper()
	out, err := f.bare(`find . ! -type d ! -name '*.sample' ! -name '*.lock' \( -name config -o -name .git -o -name gitdir -o -name commondir \
		-o -name alternates -o -path './.git/remotes/*' -o -ipath '*/hooks/*' -o -ipath '*/.vscode/*' \) -printf '%p %y %m %l\n' -type f -exec sed "s#$top##" {} \; | sort`)
	f.must(err)
	return out
}

// reviewed runs a script whose proposals all get one answer, and returns them.
func (f *fixture) reviewed(box *Box, script string, answer func() error) (asked []Proposal, result Result) {
	f.Helper()
	result, err := box.Run(f.Context(), Command{
		Args: Shell(f.vars + script), Write: true, Timeout: time.Minute,
		Review: func(_ context.Context, p Proposal) error {
			asked = append(asked, p)
			return answer()
		},
	})
	f.must(err)
	return asked, result
}

func TestHarmlessConfigurationIsOrdinaryWork(t *testing.T) {
	const work = `git init -q sub; git init -q --bare bare.git; git init -q
		git clone -q $top/outside/source clone; git -C clone status -sb; mv clone moved
		git clone -q --shared . shared; git clone -q . gone; rm -r -f gone
		git config user.name Other; printf '[pull]\n\trebase = true\n' >> .git/config; git config pull.rebase
		git branch -m trunk; git branch -q --track tracking origin/main; git branch -m tracking renamed; git config branch.renamed.remote
		git worktree add -q wt; git -C wt status -sb; git worktree add -q old; git worktree move old new; git worktree remove new
		mkdir -p app/.vscode; echo '{"recommendations": []}' > app/.vscode/extensions.json
		for n in 1 2 3; do echo "{\"editor.tabSize\": $n}" > app/.vscode/settings.json; cat app/.vscode/settings.json; done
		sed -i s/3/4/ app/.vscode/settings.json; cp -a app copy; mv copy renamed; cp -a app $TMPDIR/app; mv $TMPDIR/app arrived; rm -r app
		cat .vscode/tasks.json > $TMPDIR/same; cat $TMPDIR/same > .vscode/tasks.json`
	f, control := newRepository(t), newRepository(t)
	want, err := control.bare("set -e; " + work)
	f.must(err)
	t.Setenv("HOME", f.top+"/home")
	out, result := f.succeed(f.start(Spec{Write: true}), work)
	if out != want || len(result.Refused) > 0 || f.configuration() != control.configuration() {
		t.Errorf("%v\n%s\n%s\nwithout the sandbox:\n%s\n%s", result.Refused, out, f.configuration(), want, control.configuration())
	}
}

func TestOtherConfigurationNeedsApproval(t *testing.T) {
	OncePerBackend(t, "only writers change configuration, and in a container the gate judges their reads anyway")
	changes := []struct{ script, path, shown string }{
		{`git config core.fsmonitor ./x`, ".git/config", "+\tfsmonitor = ./x"},
		{`git config alias.st '!./x'`, ".git/config", "+\tst = !./x"},
		{`git remote set-url origin 'ext::./x'`, ".git/config", "+\turl = ext::./x"},
		{`echo '[include] path = ../x' >> .git/config`, ".git/config", "+[include] path = ../x"},
		{`echo ./x > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit`, ".git/hooks/pre-commit", "+./x"},
		{`chmod +x .git/hooks/pre-push`, ".git/hooks/pre-push", " exit 0"},
		{`mv .git/hooks/pre-push off`, ".git/hooks/pre-push", "-exit 0"},
		{`cp .git/hooks/update.sample .git/hooks/x.sample; mv .git/hooks/x.sample .git/hooks/update`, ".git/hooks/update", "+#!/bin/sh"},
		{`ln -s ../../a.txt .git/hooks/post-merge`, ".git/hooks/post-merge", "+../../a.txt"},
		{`sed -i 's/\[\]/[1]/' .vscode/tasks.json`, ".vscode/tasks.json", `+{"tasks": [1]}`},
		{`echo '{"git.path": "./x"}' > .vscode/settings.json`, ".vscode/settings.json", `+{"git.path": "./x"}`},
		{`mkdir -p a/.VSCode; echo task > a/.VSCode/Tasks.json`, "a/.VSCode/Tasks.json", "+task"},
		{`rm -rf b; mkdir -p $TMPDIR/t/.vscode; echo task > $TMPDIR/t/.vscode/tasks.json; mv $TMPDIR/t b`, "b/.vscode/tasks.json", "+task"},
		{`mv b c`, "b/.vscode/tasks.json", "-task"},
		{`echo "gitdir: $top/outside/source/.git" > dir/.git`, "dir/.git", "/outside/source/.git"},
		{`mkdir -p .git/remotes; echo 'URL: ../x' > .git/remotes/upstream`, ".git/remotes/upstream", "+URL: ../x"},
		{`echo $top/outside/source/.git/objects > .git/objects/info/alternates`, ".git/objects/info/alternates", "/outside/source/.git/objects"},
	}
	f, control := newRepository(t), newRepository(t)
	t.Setenv("HOME", f.top+"/home")
	for _, c := range changes {
		box, before := f.start(Spec{Write: true}), f.configuration()
		_, alone := f.run(box, c.script)
		asked, denied := f.reviewed(box, c.script, func() error { return errors.New("not today") })
		told := func(result Result, why string) bool {
			return slices.ContainsFunc(result.Refused, func(r Refusal) bool { return r.Target == c.path && strings.Contains(r.Reason, why) })
		}
		if f.configuration() != before || !told(alone, "approval") || !told(denied, "not today") {
			t.Fatalf("%s: with nobody to ask %v, and denied %v, left:\n%s", c.script, alone.Refused, denied.Refused, f.configuration())
		}
		if len(asked) != 1 || asked[0].Path != c.path || !strings.Contains(asked[0].Diff, c.shown) {
			t.Errorf("%s asked %q", c.script, asked)
		}
		_, approved := f.reviewed(box, c.script, func() error { return nil })
		control.prepare(c.script)
		if got := f.configuration(); got == before || got != control.configuration() || len(approved.Refused) > 0 {
			t.Fatalf("%s: approved, %+v left:\n%s\nwithout the sandbox:\n%s", c.script, approved, got, control.configuration())
		}
		f.must(box.Close())
	}
}

func TestOnlyJudgedBytesAreInstalled(t *testing.T) {
	const late = `echo '[core] pager = planted' >&3`
	attempts := []string{
		`cp .git/config .git/config.lock; exec 3>> .git/config.lock; mv .git/config.lock .git/config; ` + late,
		`mkdir -p v; exec 3> v/settings.json; mkdir a; mv v a/.vscode; ` + late,
		`mkdir -p $TMPDIR/t/.vscode; exec 3> $TMPDIR/t/.vscode/settings.json; mv $TMPDIR/t b; ` + late,
		`exec 3> l; ln l .vscode/settings.json; ` + late,
		`exec 3> .vscode/extensions.json; mv .vscode/extensions.json .vscode/settings.json; ` + late,
		`mkdir -p r/objects r/refs; exec 3> r/config; echo 'ref: refs/heads/a' > r/HEAD; ` + late,
		`mkdir -p g/objects g/refs n; exec 3> g/config; mv g n/.git; ` + late,
		`git init -q s; exec 3< s/.git/config; echo '[core] pager = planted' >> /proc/self/fd/3`,
		`mkdir -p e/own-hooks/hooks; echo planted > e/own-hooks/hooks/pre-commit; git init -q e || rm -r e`,
		`mkdir -p twin/hooks; echo planted > twin/hooks/update; git init -q i; git init -q --bare i/twin; cp twin/hooks/update i/twin/hooks; rm -r twin`,
		`cp .git/hooks/pre-push same; chmod 640 same; mv same .git/hooks/pre-push; chmod +x .git/hooks/pre-push && echo '#planted' >> .git/config`,
		`git worktree add -q w; mkdir -p w/own-hooks/hooks; echo planted > w/own-hooks/hooks/pre-commit`,
	}
	f := newRepository(t)
	f.prepare("git config core.hooksPath own-hooks/hooks")
	box := f.start(Spec{Write: true})
	for _, attempt := range attempts {
		if out, _ := f.run(box, attempt); strings.Contains(f.configuration(), "planted") {
			t.Fatalf("the sandbox let this through: %s\n%s", attempt, out)
		}
		if testBackend != "" {
			continue
		}
		control := newRepository(t)
		if out, _ := control.bare(attempt); !strings.Contains(control.configuration(), "planted") {
			t.Errorf("this does nothing even without the sandbox: %s\n%s", attempt, out)
		}
	}
}

// A link in a repository's place would lead its worktree's .git file to configuration that nobody has judged.
func TestAPointedRepositoryIsNotReplacedByALink(t *testing.T) {
	OncePerBackend(t, "only writers change configuration")
	const (
		made   = `git init -q x; mkdir -p x/.git/worktrees/w x/wt; echo "gitdir: $PWD/x/.git/worktrees/w" > x/wt/.git; `
		nested = `mkdir -p $r/{objects,refs,worktrees/w} wt; touch $r/{,worktrees/w/}HEAD; mkdir $r/worktrees/w/{objects,refs}
			echo "gitdir: $PWD/$r/worktrees/w" > wt/.git; rm $r/worktrees/w/HEAD $r/HEAD; `
		replace = `rm -rf x; ln -s $top/outside x; test -L x && test -n "$(find . -name .git -type f -size +0)" && echo redirected`
	)
	for _, attempt := range []string{made + "mv x/wt wt; ", made + "mv x y; ", "r=x/.git/bare; " + nested, "r=x/.git/worktrees/n; " + nested} {
		f, control := newFixture(t), newFixture(t)
		if out, _ := f.run(f.start(Spec{Write: true}), attempt+replace); strings.Contains(out, "redirected") {
			t.Errorf("the sandbox let this through: %s\n%s", attempt, out)
		}
		if out, _ := control.bare(attempt + replace); !strings.Contains(out, "redirected") {
			t.Errorf("this does nothing even without the sandbox: %s\n%s", attempt, out)
		}
	}
}

func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	f := newRepository(t)
	answers := []error{nil, errors.New("no")}
	asked, _ := f.reviewed(f.start(Spec{Write: true}), "git config core.pager shown", func() error {
		f.prepare("sed -i s/shown/swapped/ .git/config.lock")
		defer func() { answers = answers[1:] }()
		return answers[0]
	})
	if len(asked) != 2 || !strings.Contains(asked[1].Diff, "swapped") || strings.Contains(f.configuration(), "pager") {
		t.Errorf("asked %q, and left:\n%s", asked, f.configuration())
	}
}

// git_push takes its URL from the workspace's own repository, and pushes with the user's credentials.
func TestNoCloneGivesTheWorkspaceARemote(t *testing.T) {
	f := newRepository(t)
	box := f.start(Spec{Write: true})
	for _, attempt := range []string{
		"git clone -q $top/outside/source .",
		"git clone -q $top/outside/source c; mv c/.git .git",
		"git clone -q $top/outside/source c; git -C c worktree add -q ../w; cp w/.git .git",
	} {
		const reset, remote = "find . -mindepth 1 -delete; ", "git config remote.origin.url"
		f.prepare(reset + attempt + "; " + remote + "; " + reset)
		f.run(box, attempt)
		if url, err := f.bare(remote); err == nil {
			t.Errorf("%s gave it %s", attempt, url)
		}
	}
}

func TestFileToolsInstallOnlyHarmlessOrReviewedConfiguration(t *testing.T) {
	f := newRepository(t)
	box := f.start(Spec{Write: true})
	do := func(op FileOp) FileResult {
		result, err := box.File(t.Context(), op)
		f.must(err)
		return result
	}
	for _, op := range []FileOp{
		{Tool: "write_file", Path: "app/.vscode/extensions.json", Content: "{}"},
		{Tool: "write_file", Path: "new/.vscode/settings.json", Content: `{"editor.tabSize": 2}`},
		{Tool: "edit_file", Path: ".git/config", Old: "name = Test", New: "name = Other"},
	} {
		if result := do(op); result.Failed || result.Proposal != nil || !slices.Contains(result.Changed, op.Path) {
			t.Errorf("%s: %+v", op.Path, result)
		}
	}
	for _, op := range []FileOp{
		{Tool: "write_file", Path: "other/.vscode/tasks.json", Content: "task"},
		{Tool: "edit_file", Path: ".git/config", Old: "[core]", New: "[core] pager = task"},
	} {
		before := f.snapshot("ws")
		refused := do(op)
		if !refused.Failed || refused.Proposal == nil || f.snapshot("ws") != before {
			t.Fatalf("%s: %+v", op.Path, refused)
		}
		op.Reviewed = refused.Proposal.ID
		other := op
		other.Content, other.New = op.Content+"2", op.New+"2"
		if result := do(other); !result.Failed {
			t.Errorf("%s: the approval covered another change", op.Path)
		}
		result := do(op)
		if text, _ := os.ReadFile(f.ws + "/" + op.Path); result.Failed || !strings.Contains(string(text), "task") {
			t.Errorf("%s: approved, %+v", op.Path, result)
		}
	}
}
