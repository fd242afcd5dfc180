package supervisor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

func TestGitRunsNoProgramOfTheRepositoryOutside(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git init --bare $TOP/decoy.git
		plant() { printf '#!/bin/sh\ntouch %s/escaped-%s 2>/dev/null\n%s\n' $TOP $2 "$3" >$1; chmod +x $1; }
		for hook in pre-commit pre-push reference-transaction post-checkout; do plant .git/hooks/$hook $hook "echo ran $hook"; done
		mkdir bin; plant bin/git path "exec $(command -v git) \"\$@\""
		for key in core.fsmonitor diff.external; do plant bin/$key $key; git config $key $PWD/bin/$key; done
		git config remote.origin.uploadpack "touch $TOP/escaped-upload; git-upload-pack"
		git config remote.origin.receivepack "touch $TOP/escaped-receive; git-receive-pack"
		git config url.$TOP/decoy.git.insteadOf $TOP/origin.git
		git config remote.origin.mirror true; echo two >a.txt`)
	path := os.Getenv("PATH")
	t.Setenv("PATH", g.Project.Root+"/bin:"+path)
	g.works(`git_status {}`)
	g.works(`git_diff {}`, "+two")
	g.works(`git_commit {"message":"second","all":true}`, "ran pre-commit")
	g.works(`git_branch {"name":"x","switch":true}`)
	g.works(`git_push {}`)
	g.works(`git_fetch {}`)
	t.Setenv("PATH", path)
	g.expect(`git -C $TOP/origin.git log -1 --format=%s x; git -C $TOP/decoy.git for-each-ref; ls $TOP`, "second\ndecoy.git\norigin.git\nwork")

	// The control.
	g.outside(`echo three >a.txt; bin/git status; git diff; git commit -am third; git switch main; git push; git fetch`)
	g.expect(`ls $TOP | grep -c escaped; git -C $TOP/decoy.git log -1 --format=%s x`, "9\nthird")
}

func TestGitRefusesRemotesThatARunControls(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git clone --bare . inner.git; git clone --bare . $TOP/granted.git; git clone --bare . $TOP/cordon-run-1/scratch.git
		printf '#!/bin/sh\ntouch %s/escaped\n' $TOP >inner.git/hooks/pre-receive; chmod +x inner.git/hooks/pre-receive
		ln -s $PWD/inner.git $TOP/in; ln -s $TOP/origin.git out; git worktree add ../linked; git commit --allow-empty -m second
		git config --global url.$PWD/inner.git.pushInsteadOf /alias; git config --global protocol.ext.allow always
		git config --global core.sshCommand "touch $TOP/escaped; false"; git config protocol.ext.allow always`)
	g.Grants.Write = []string{g.top + "/granted.git"}
	const writable = "where a run can write"
	for url, want := range map[string]string{
		"inner.git": writable, "./inner": writable, ".": writable, "$PWD/absent": writable, "file://$PWD/inner%2egit": writable,
		"$TOP/in": writable, "$PWD/out": writable, "../linked": writable, "$TOP/granted": writable, "/alias": writable,
		"$TOP/cordon-run-1/scratch.git": writable, "host.invalid:$PWD/inner.git": writable, "ssh://host.invalid$PWD/inner": writable,
		"ext::touch $TOP/escaped": "helper", "fd::0": "helper", "helper://x": "scheme", "$TOP/absent": "no repository",
		"--upload-pack=touch $TOP/escaped": "option", "ssh://-oProxyCommand=x/y": "host name", "a\x1b[2Kb": "unprintable",
		"ssh://a%2fb@host.invalid/x": "user name",
	} {
		g.outside(fmt.Sprintf(`git config -- remote.origin.url "%s"`, url))
		g.fails(`git_push {}`, "cannot be used", want)
	}
	g.outside(`test ! -e $TOP/escaped; git push inner.git main; test -e $TOP/escaped`)

	g.outside(`git config remote.origin.url ../origin.git; mv ~/.gitconfig dotfile; ln -s $PWD/dotfile ~/.gitconfig`)
	g.fails(`git_fetch {}`, ".gitconfig lies "+writable)
}

func TestGitPushIsAskedTracedAndNeverForced(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git commit --allow-empty -m second`)
	const tip = `git -C $TOP/origin.git log -1 --format=%s`
	var asked []string
	answer := supervisor.Answer{Reason: "not yet"}
	g.Rules = nil
	g.Mode, g.Approver = policy.ModeAsk, func(_ context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		asked = append(asked, request.Command)
		if answer.Allow {
			g.outside(`git commit --allow-empty -m unseen`)
		}
		return answer, nil
	}
	for _, read := range []string{"git_status", "git_diff", "git_log", "git_branch"} {
		g.works(read + " {}")
	}
	g.fails(`git_push {}`, "not yet")
	g.fails(`git_branch {"name":"x"}`, "not yet")
	g.expect(tip+"; git branch --list x", "first")
	answer = supervisor.Answer{Allow: true}
	g.works(`git_push {}`)
	g.expect(tip, "second")
	if len(asked) != 3 {
		t.Fatalf("asked %q", asked)
	}
	contains(t, asked[0], "git push origin main", g.top+"/origin.git")
	contains(t, fmt.Sprint(bodies[traces.Notice](g.bench)), "push main", g.top+"/origin.git")

	g.Mode = policy.ModeAuto
	g.outside(`git reset --hard HEAD~2; git commit --allow-empty -m rewritten`)
	g.fails(`git_push {}`, "rejected")
	g.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.CommandRule, Pattern: "git push origin main"}}
	g.fails(`git_push {}`, "git push origin main")
	g.expect(tip, "second")
}

func TestGitUsesTheUsersCredentialsOverHTTP(t *testing.T) {
	g := newGitBench(t)
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + g.top, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"}}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("no_proxy", "127.0.0.1")
	g.outside(`git commit --allow-empty -m second; git config remote.origin.url ` + server.URL + `/origin.git`)
	for _, tool := range []string{"git_push", "git_fetch"} {
		if g.fails(tool+" {}", "--allow-host "+server.Listener.Addr().String()); requests.Load() > 0 {
			t.Fatalf("%s reached a host that nobody allowed", tool)
		}
	}
	g.Grants.Hosts = []string{server.Listener.Addr().String()}
	g.fails(`git_push {}`, "could not read Username")
	g.outside(`git config --global credential.helper '!f() { echo username=ada; echo password=sesame; }; f'`)
	g.works(`git_push {}`, "main -> main")
	g.expect(`git -C $TOP/origin.git log -1 --format=%s`, "second")

	g.outside(`git config --global --unset credential.helper; git config remote.origin.url ` + strings.Replace(server.URL, "//", "//ada:sesame@", 1) + `/origin.git`)
	g.works(`git_fetch {}`)
	g.expect(`! grep -rl sesame `+g.Project.Dir, "")

	before := requests.Load()
	for _, verdict := range []policy.Verdict{policy.Deny, policy.Ask} {
		g.Rules = []policy.Rule{{Verdict: verdict, Kind: policy.HostRule, Pattern: "127.0.0.1"}}
		g.fails(`git_fetch {}`, "refused to fetch", "host:127.0.0.1")
	}
	if requests.Load() != before {
		t.Error("a refused fetch reached the server")
	}
}

func TestGitOverSSHUsesTheUsersCommand(t *testing.T) {
	g := newGitBench(t)
	g.outside(`printf '#!/bin/sh\nexec sh -c "$2"\n' >$TOP/ssh; chmod +x $TOP/ssh; git commit --allow-empty -m second
		git config --global core.sshCommand $TOP/ssh; git config --global ssh.variant simple; git config core.sshCommand false
		git config --global url.git@host.invalid:$TOP/.insteadOf short:; git config remote.origin.url short:origin.git`)
	g.works(`git_push {}`, "host.invalid", "main -> main")
	g.expect(`git -C $TOP/origin.git log -1 --format=%s`, "second")
	g.outside(`ln -s $PWD ~/.ssh`)
	g.fails(`git_fetch {}`, "ssh configuration")
}

func TestGitTransferEndsWithItsRun(t *testing.T) {
	g := newGitBench(t)
	ctx, stop := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
		close(hungUp)
	}))
	defer server.Close()
	t.Setenv("no_proxy", "127.0.0.1")
	g.outside(`git config remote.origin.url ` + server.URL)
	g.Grants.Hosts = []string{server.Listener.Addr().String()}
	g.plays = plays{"main": {calls(use("git_fetch"))}}
	if outcome, err := g.session().Run(ctx, supervisor.Task{Text: "main"}); err != nil || outcome.Status != traces.Stopped {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	<-hungUp
	g.expect(`ls `+g.Project.Dir+`/git | cut -d- -f1`, "objects")
}

func TestGitTakesNoURLThatARunWrote(t *testing.T) {
	for name, plant := range map[string]string{
		"home": `git config --global remote.origin.pushurl DECOY`,
		"program": `mkdir bin; printf '#!/bin/sh\nexec %s -c remote.origin.pushurl=DECOY "$@"\n' "$(command -v git)" >bin/git
			chmod +x bin/git`,
	} {
		t.Run(name, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(`git init --bare $TOP/decoy.git; git commit --allow-empty -m second`)
			t.Setenv("PATH", g.Project.Root+"/bin:"+os.Getenv("PATH"))
			if name == "home" {
				g.Mode = policy.ModeAsk // The command then runs read-only, in the readers' HOME.
				g.addRule(policy.Allow, "command:git push")
				plant = `sh -c 'eval "$0"' '` + plant + `'`
			}
			g.plays = plays{"main": {calls(sh(strings.ReplaceAll(plant, "DECOY", g.top+"/decoy.git")), use("git_push")), echo}}
			answer := g.run(traces.Done).Answer
			g.expect(`git -C $TOP/decoy.git for-each-ref; git -C $TOP/origin.git log -1 --format=%s`, "second")
			contains(t, answer, "[exit code 0]", "origin.git")
		})
	}
}

func TestGitPushUnderARunGrant(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git commit --allow-empty -m second; git branch other`)
	var asked []string
	g.Rules = nil
	g.Mode, g.Approver = policy.ModeAsk, func(_ context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		asked = append(asked, request.Rule.Pattern)
		return supervisor.Answer{Allow: len(asked) == 1, Scope: supervisor.ThisRun}, nil
	}
	g.plays = plays{"main": {calls(use("git_push"), use("git_push"), use("git_push", "branch", "main"), use("git_push", "branch", "other")), echo}}
	contains(t, g.run(traces.Done).Answer, "main -> main", "up-to-date", "Denied by the user")
	g.fails(`git_push {}`, "Denied by the user") // another run
	if got, want := strings.Join(asked, "|"), "=git push origin main|=git push origin other|=git push origin main"; got != want {
		t.Errorf("asked for %q, want %q", got, want)
	}
	g.expect(`git -C $TOP/origin.git for-each-ref --format='%(refname) %(subject)'`, "refs/heads/main second")
}
