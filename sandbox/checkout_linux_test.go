package sandbox

import (
	"slices"
	"strings"
	"testing"
)

// newBranches makes a repository whose branch feat differs from main in files of every kind, and by a script's work.
func newBranches(t *testing.T, onMain, onFeat string) *fixture {
	t.Helper()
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
