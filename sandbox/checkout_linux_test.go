package sandbox

import (
	"slices"
	"strings"
	"testing"
)

// newBranches makes a repository whose branch feat differs from main in files of every kind, and by a script's work.
func newBranches(t *testing.T, onMain, onFeat string) *fixture {
	t.Helper()
	OncePerBackend(t, "only writers check out, and in a container the gate judges their reads anyway")
	f := newFixture(t)
	f.prepare(`rm -r .git; git init -qb main; git config user.name Test; git config user.email test@example.com
		echo z > z.sh; chmod +x z.sh; ln -s a.txt link; ` + onMain + `; git add -A; git commit -qm main
		git checkout -qb feat; echo feat > a.txt; git rm -qr dir z.sh; ln -sfn gone link; mkdir -p new/deep; seq 200 | split -l1 - new/deep/
		` + onFeat + `; git add -A; git commit -qm feat; git checkout -q main`)
	return f
}

// repositoryState shows HEAD, the index, and each file with its kind, mode and contents.
func (f *fixture) repositoryState() string {
	f.Helper()
	out, err := f.bare(`git rev-parse HEAD main feat; git symbolic-ref HEAD; git ls-files -s; ls .git/*.lock .git/MERGE_HEAD 2>&1
		find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cat {} + | sort`)
	f.must(err)
	return out
}

func TestARefusedCheckoutDoesNotHappen(t *testing.T) {
	const settings = "mkdir -p .vscode; echo $RANDOM$RANDOM > .vscode/settings.json"
	for name, c := range map[string]struct{ onMain, onFeat string }{
		"changed": {settings, settings},
		"added":   {"true", "mkdir sub; cd sub; " + settings + "; cd .."},
		"removed": {settings, "git rm -qr .vscode"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newBranches(t, c.onMain, c.onFeat)
			f.prepare("git checkout -qb ahead; git checkout -q main; echo mine > untracked")
			box, before := f.start(Spec{Write: true}), f.repositoryState()
			for _, command := range []string{
				"checkout feat", "switch -c other feat", "merge feat", "merge --no-ff feat", "reset --hard feat", "checkout feat -- .",
				"-c checkout.workers=2 -c checkout.thresholdForParallelism=1 checkout feat",
			} {
				if name == "removed" && command == "checkout feat -- ." {
					continue // it removes nothing
				}
				out, result := f.run(box, "git "+command)
				told := slices.ContainsFunc(result.Refused, func(r Refusal) bool { return strings.Contains(r.Reason, "were taken back") })
				if after := f.repositoryState(); result.ExitCode == 0 || !told || after != before {
					t.Fatalf("git %s: %+v\n%s\nleft:\n%s\nwas:\n%s", command, result, out, after, before)
				}
			}
			f.succeed(box, "git checkout ahead; git diff --exit-code")
			f.prepare("git checkout feat")
		})
	}
}

func TestACheckoutReplacesOnlyCommittedSecrets(t *testing.T) {
	f := newBranches(t, `echo '.env.* eol=crlf' > .gitattributes; printf 'KEY=main\r\n' > .env.development`,
		`printf 'KEY=`+token+`\r\n' > .env.development; echo KEY=new > .env.added`)
	box := f.start(Spec{Write: true})
	f.succeed(box, "git checkout feat; git checkout main; git checkout feat")
	f.prepare("grep " + token + " .env.development; git diff --exit-code HEAD")
	f.prepare("touch -d '1 hour ago' .env.development") // Git must now read it to know that it is unchanged.
	f.succeed(box, "git diff --exit-code")
	out, err := box.File(t.Context(), FileOp{Tool: "read_file", Path: ".env.development"})
	if f.must(err); !out.Failed {
		t.Errorf("a file tool read %q", out.Text)
	}
	f.succeed(box, "if echo changed > .env.development || rm .env.development; then exit 1; fi")

	f.prepare("echo KEY=mine > .env.development; echo KEY=mine > .env; git add .env")
	before := f.repositoryState()
	for _, command := range []string{"checkout -f main", "reset --hard", "checkout -- .env.development", "rm -f .env"} {
		if out, result := f.run(box, "git "+command); result.ExitCode == 0 || f.repositoryState() != before {
			t.Fatalf("git %s changed a secret that no commit holds: %+v\n%s", command, result, out)
		}
	}
	if f.prepare("git reset --hard"); f.repositoryState() == before {
		t.Error("the control changed nothing")
	}
}

func TestARefusedPatchLosesNoFile(t *testing.T) {
	for _, file := range []string{".vscode/settings.json", "zz/.vscode/settings.json", ".env.development"} {
		change := "mkdir -p $(dirname " + file + "); echo KEY=$RANDOM$RANDOM > " + file
		f := newBranches(t, change, change)
		f.prepare("git diff main feat > all.patch; git diff main feat -- a.txt dir z.sh > allowed.patch")
		box, before := f.start(Spec{Write: true}), f.repositoryState()
		out, result := f.run(box, "git -C . apply all.patch")
		if after := f.repositoryState(); result.ExitCode == 0 || after != before {
			t.Fatalf("%s: %+v\n%s\nleft:\n%s\nwas:\n%s", file, result, out, after, before)
		}
		f.succeed(box, "git apply all.patch || git apply allowed.patch")
		f.prepare("git diff --exit-code feat -- a.txt dir z.sh; git checkout .; git apply all.patch")
	}
}

func TestAMergeThatChangedASecretCanBeAborted(t *testing.T) {
	f := newBranches(t, "echo KEY=base | tee .env.clean > .env.conflict", "echo KEY=feat | tee .env.clean > .env.conflict")
	f.prepare("echo KEY=main > .env.conflict; git commit -qam again")
	box, before := f.start(Spec{Write: true}), f.repositoryState()
	for _, command := range []string{"merge", "cherry-pick"} {
		f.run(box, "git "+command+" feat")
		f.prepare("grep '<<<<' .env.conflict; grep feat .env.clean")
		if f.succeed(box, "git "+command+" --abort"); f.repositoryState() != before {
			t.Fatalf("git %s --abort left:\n%s", command, f.repositoryState())
		}
	}
	f.prepare("git merge feat || echo KEY=mine > .env.conflict")
	f.run(box, "git merge --abort")
	f.prepare("grep mine .env.conflict")
}

func TestACheckoutRemovesAFileBesideAProtectedFolder(t *testing.T) {
	f := newBranches(t, "mkdir -p tools/hooks; touch tools/old tools/hooks/README; git config core.hooksPath tools/hooks", "git rm -q tools/old")
	f.succeed(f.start(Spec{Write: true}), "git checkout feat")
	f.prepare("git diff --exit-code feat; test ! -e tools/old")
}

func TestARefusedSubmoduleTakesACheckoutBack(t *testing.T) {
	for _, onFeat := range []string{"git -C sub checkout -q HEAD~", "git rm -q --cached sub; echo sub > .gitignore"} {
		f := newBranches(t, `git init -q .git/origin; for n in 1 2; do echo $n > .git/origin/file; git -C .git/origin add file
			git -C .git/origin -c user.name=Test -c user.email=test@example.com commit -qm $n; done
			git -c protocol.file.allow=always submodule -q add "$PWD/.git/origin" sub`, onFeat)
		f.prepare("git submodule -q update")
		box, before := f.start(Spec{Write: true}), f.repositoryState()
		out, result := f.run(box, "git checkout --recurse-submodules feat")
		if after := f.repositoryState(); result.ExitCode == 0 || after != before {
			t.Fatalf("%s: %+v\n%s\nleft:\n%s\nwas:\n%s", onFeat, result, out, after, before)
		}
		f.prepare("git checkout --recurse-submodules feat")
	}
}

func TestAnAbandonedCheckoutIsTakenBack(t *testing.T) {
	f := newBranches(t, "echo main > zz", "echo feat > zz")
	f.prepare("echo 'zz filter=broken' > .git/info/attributes; git config filter.broken.clean cat; git config filter.broken.required true")
	box, before := f.start(Spec{Write: true}), f.repositoryState()
	for _, command := range []string{
		"-c filter.broken.smudge=false checkout feat", "-c filter.broken.smudge=false merge feat",
		"-c filter.broken.smudge='kill $PPID; cat' switch feat",
	} {
		out, result := f.run(box, "git "+command)
		if after := f.repositoryState(); result.ExitCode == 0 || len(result.Refused) == 0 || after != before {
			t.Fatalf("git %s: %+v\n%s\nleft:\n%s\nwas:\n%s", command, result, out, after, before)
		}
	}
	f.succeed(box, "git restore --source feat a.txt") // It gives up its lock too, but on purpose.
	f.prepare("grep feat a.txt")
}

func TestARebaseKeepsACommitWhoseFolderIsRefused(t *testing.T) {
	f := newBranches(t, "true", "true")
	f.prepare(`git checkout -qb work; mkdir -p .idea/deep; echo x > .idea/deep/x; git add -f .idea; git commit -qm idea
		git rm -qr .idea; echo y > y; git add y; git commit -qm later`)
	box := f.start(Spec{Write: true})
	if out, result := f.run(box, "git rebase feat || git rebase --continue"); result.ExitCode == 0 {
		t.Fatalf("the rebase went on:\n%s", out)
	}
	f.prepare("test ! -e .idea; git rebase --continue; git log --format=%s | grep idea")
}

func TestARefusedMoveIsTakenBack(t *testing.T) {
	f := newBranches(t, "mkdir d .vscode; echo kept > d/a.txt; echo {} > .vscode/tasks.json", "true")
	box, before := f.start(Spec{Write: true}), f.repositoryState()
	if out, result := f.run(box, "git mv -f a.txt dir .vscode/tasks.json d/"); result.ExitCode == 0 || f.repositoryState() != before {
		t.Fatalf("%+v\n%s\nleft:\n%s", result, out, f.repositoryState())
	}
	f.succeed(box, "git mv -f a.txt dir d/; git diff --exit-code; test ! -e a.txt")
}

func TestOrdinaryGitIsRefusedNothing(t *testing.T) {
	f := newBranches(t, `git init -q .git/origin; for n in 1 2; do echo $n > .git/origin/file; git -C .git/origin add file
		git -C .git/origin -c user.name=Test -c user.email=test@example.com commit -qm $n; done
		git -c protocol.file.allow=always submodule -q add "$PWD/.git/origin" sub`, "git -C sub checkout -q HEAD~")
	// Without an address git looks the machine's name up, which in a container takes DNS.
	f.prepare("git -C sub config user.email test@example.com")
	box := f.start(Spec{Write: true})
	for _, script := range []string{"git submodule update && git diff --exit-code", "touch new; git stash -u", "git branch -D feat", "git gc --prune=now"} {
		if out, result := f.run(box, script); result.ExitCode != 0 || len(result.Refused) > 0 {
			t.Errorf("%s: %+v\n%s", script, result, out)
		}
	}
}
