package supervisor_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
)

// gitBench is a clone, $TOP/work, of the bare repository $TOP/origin.git, and a user with an identity.
type gitBench struct {
	*bench
	top string
}

func newGitBench(t *testing.T) *gitBench {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_") || name == "XDG_CONFIG_HOME" {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TOP", top)
	g := &gitBench{newBench(t, nil), top}
	g.Mode = policy.ModeAuto
	g.Grants.Hosts = []string{"host.invalid"}
	g.Rules = []policy.Rule{{Verdict: policy.Allow, Kind: policy.CommandRule, Pattern: "git push"}}
	g.outside(`git config --global user.name Ada; git config --global user.email ada@example.com
		git config --global init.defaultBranch main; cd $TOP; git init --bare origin.git; git clone origin.git work; cd work
		echo one >a.txt; git add .; git commit -m first; git push -u origin main`)
	g.enter("work")
	return g
}

func (g *gitBench) enter(dir string) {
	var err error
	g.Project, err = supervisor.FindProject(filepath.Join(g.top, dir), g.Project.Home)
	must(g.T, err)
}

// outside runs a script as the user would, in the workspace.
func (g *gitBench) outside(script string) string {
	g.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = g.Project.Root
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (g *gitBench) expect(script, want string) {
	g.Helper()
	if got := g.outside(script); got != want {
		g.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// try makes one call, written as the tool's name and its JSON arguments, in a run of the full tier.
func (g *gitBench) try(line string) model.Result {
	g.Helper()
	tool, arguments, _ := strings.Cut(line, " ")
	a := g.agent("coder", policy.TierTools(policy.Full))
	var results []model.Result
	_, err := a.Perform(g.Context(), func(ctx context.Context) (err error) {
		results, err = a.Run.Serve(ctx, []model.Call{{ID: "call", Name: tool, Arguments: arguments}})
		return err
	})
	a.Run.Session.Events.Flush(g.Context())
	must(g.T, err)
	return results[0]
}

func (g *gitBench) ends(failed bool, line string, parts []string) string {
	g.Helper()
	result := g.try(line)
	if result.Failed != failed {
		g.Fatalf("%s: failed is %v:\n%s", line, result.Failed, result.Text)
	}
	contains(g.T, result.Text, parts...)
	return result.Text
}

func (g *gitBench) works(line string, parts ...string) string {
	g.Helper()
	return g.ends(false, line, parts)
}

func (g *gitBench) fails(line string, parts ...string) string {
	g.Helper()
	return g.ends(true, line, parts)
}

func TestGitInEveryKindOfCheckout(t *testing.T) {
	for dir, setup := range map[string]string{
		"work":     "true",
		"linked":   "git worktree add ../linked",
		"work/sub": "git -c protocol.file.allow=always submodule add $TOP/origin.git sub",
		"shallow":  "git commit --allow-empty -m deeper; git push; git clone --depth 1 file://$TOP/origin.git ../shallow",
	} {
		t.Run(dir, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(setup)
			g.enter(dir)
			const controls = `cd $(git rev-parse --git-common-dir); cat config; ls -d config* hooks/*`
			before := g.outside(controls)
			g.write("a.txt", "two\n")
			g.write("né w.txt", "new\n")
			g.works(`git_status {}`, " M a.txt", "né w.txt")
			g.works(`git_diff {}`, "-one", "+two")
			g.works(`git_branch {"name":"topic/x","switch":true}`)
			g.works(`git_commit {"message":"--amend\n\n# kept","all":true}`, "2 files changed")
			g.works(`git_log {"limit":1}`, "Ada", "--amend")
			g.works(`git_push {}`, "[new branch]")
			g.expect(`git -C $TOP/origin.git log -1 --format='%an %ae %cn %B' topic/x`, "Ada ada@example.com Ada --amend\n\n# kept")
			g.expect(`git rev-parse origin/topic/x`, g.outside(`git rev-parse HEAD`))

			g.outside(`git clone -b topic/x $TOP/origin.git $TOP/other; cd $TOP/other; echo 3 >c.txt; git add .; git commit -m third
				git tag -am v1 v1; git push --tags origin topic/x topic/x:theirs`)
			g.works(`git_fetch {}`, "origin/topic/x", "v1")
			g.works(`git_fetch {"branch":"theirs"}`, "up to date")
			g.works(`git_branch {"name":"theirs","switch":true}`, `[changed: "c.txt"]`)
			g.works(`git_diff {"ref":"topic/x..v1","path":"c.txt"}`, "+3")
			g.works(`git_branch {"name":"topic/x","delete":true}`, "Deleted")
			g.works(`git_branch {"name":"old","start":"HEAD~1"}`, "Created")
			g.works(`git_branch {}`, "old", "* theirs", "origin/theirs")
			g.expect(`git fsck --no-dangling --no-progress; git status --short`, "")
			g.expect(controls, before)
		})
	}
}

func TestGitCommitTakesOnlyWhatIsAskedAndNoSecret(t *testing.T) {
	g := newGitBench(t)
	g.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "private"}}
	g.outside(`mkdir private; echo old >private/p; echo A=old >.env; git add .; git commit -m tracked
		echo hunter >private/p; echo A=hunter >.env; echo k >id_rsa; echo s >staged; git add staged
		echo x >'*.txt'; echo x >--all; echo two >a.txt; ln -s /nowhere link`)
	if text := g.works(`git_diff {}`, `left out ".env"`, `left out "private/p"`, "+two"); strings.Contains(text, "old") {
		t.Errorf("the diff shows a hidden file:\n%s", text)
	}
	const last = `git show --format= --name-only`
	g.works(`git_commit {"message":"m","paths":["*.txt","--all"]}`)
	g.expect(last, "*.txt\n--all")
	g.fails(`git_commit {"message":"m","paths":["absent"]}`, "absent")
	g.works(`git_commit {"message":"m"}`)
	g.expect(last, "staged")
	g.outside(`rm staged`)
	g.works(`git_commit {"message":"m","paths":["staged"]}`, "delete mode")
	g.works(`git_commit {"message":"m","all":true}`, `left out "id_rsa"`)
	g.expect(last, "a.txt\nlink")
	g.outside(`git add id_rsa`)
	g.fails(`git_commit {"message":"m"}`, `"id_rsa" is staged`)
}

func TestGitExplainsWhatIsMissing(t *testing.T) {
	g := newGitBench(t)
	g.fails(`git_commit {"message":"m"}`, "nothing to commit")
	g.fails(`git_push {"remote":"fork"}`, `no remote named "fork"`, "origin")
	g.fails(`git_push {"branch":"absent"}`, "no local branch")
	g.fails(`git_fetch {"branch":"absent"}`, "absent")
	g.outside(`git switch -c editor; mkdir .vscode; echo {} >.vscode/tasks.json; git add .; git commit -m e; git switch --detach main`)
	g.fails(`git_push {}`, "no branch")
	g.fails(`git_branch {"name":"editor","switch":true}`, ".vscode", "taken back")
	g.fails(`git_branch {"name":"editor","delete":true}`, "not fully merged")
	g.outside(`git config --global --unset user.email`)
	g.fails(`git_commit {"message":"m","all":true}`, "git config --global user.email")
	g.outside(`rm -rf .git`)
	g.fails(`git_diff {"ref":"a.txt","path":"a.txt"}`, "not a git repository")
}

func TestGitInANewRepository(t *testing.T) {
	g := newGitBench(t)
	g.outside(`cd $TOP; for r in new "--bare new.git"; do git init --object-format=sha256 $r; done; git -C new remote add origin ../new.git`)
	g.enter("new")
	g.write("a.txt", "one\n")
	g.works(`git_fetch {}`)
	g.works(`git_commit {"message":"root","all":true}`, "root-commit")
	g.works(`git_push {}`, "[new branch]")
}

func TestGitArgumentsStayNames(t *testing.T) {
	g := newGitBench(t)
	const state = `git for-each-ref; git -C $TOP/origin.git for-each-ref; ls -A . $TOP`
	before := g.outside(state)
	for _, line := range []string{
		`git_diff {"ref":"--output=out"}`, `git_log {"ref":"--all"}`, `git_diff {"ref":"HEAD:a.txt"}`,
		`git_branch {"name":"-D"}`, `git_branch {"name":"x","start":"--force"}`, `git_branch {"name":"@{-1}","switch":true}`,
		`git_push {"branch":"+main"}`, `git_push {"branch":":main"}`, `git_push {"branch":"main:other"}`, `git_push {"remote":"--mirror"}`,
		`git_fetch {"remote":"--upload-pack=touch x"}`, `git_fetch {"remote":"../origin.git"}`, `git_fetch {"branch":"*"}`,
		`git_fetch {"remote":"file://` + g.top + `/origin.git"}`, `git_commit {"message":"a\u0000b"}`,
	} {
		g.fails(line, "Refused, not run")
	}
	g.works(`git_diff {"path":"--output=out"}`, "No changes")
	g.outside(`git clone --bare . inner`)
	g.fails(`git_fetch {"remote":"inner"}`, "no remote named")
	g.outside(`rm -rf inner`)
	g.expect(state, before)
}
