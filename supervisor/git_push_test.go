package supervisor_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
)

func TestGitPushRunsTheUsersHookInTheSandbox(t *testing.T) {
	g := newGitBench(t)
	g.outside(scriptWriter + `script ~/hooks/pre-push 'echo "$1 $2 $(cat)"; touch '$TOP'/escaped; test -e ready'
		git config --global core.hooksPath ~/hooks; git commit --allow-empty -m second`)
	want := g.outside(`git push 2>/dev/null || rm $TOP/escaped`)
	g.fails(`git_push {}`, want, "nothing was pushed", "pre-push")
	g.expect(`git -C $TOP/origin.git log --format=%s; touch ready`, "first")
	g.works(`git_push {}`, "main -> main")
	g.outside(`test ! -e $TOP/escaped`)
}

func TestGitPushUploadsLFSObjectsToAFolder(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git init --bare $TOP/decoy.git; git lfs install; git lfs track '*.bin'; echo old >b.bin
		git config -f .lfsconfig lfs.url file://$TOP/decoy.git; git config lfs.pushurl file://$TOP/decoy.git`)
	g.works(commitCalls[0])
	g.write("b.bin", "new\n")
	g.works(commitCalls[0])

	const object = `oid=$(echo old | sha256sum | cut -c-64); object=$(find .git/lfs -name $oid); `
	for _, damage := range []string{`echo bad >$object`, `echo old >~/private; ln -sf ~/private $object`} {
		g.outside(object + damage)
		g.fails(`git_push {}`, "nothing was pushed", "cannot be uploaded")
		g.expect(`git -C $TOP/origin.git log --format=%s`, "first")
	}
	g.outside(object + `rm $object; echo old >$object`)
	g.works(`git_push {}`, "uploaded: 2")
	g.expect(`cat $(find $TOP/origin.git/lfs/objects -type f) | sort; test ! -e $TOP/decoy.git/lfs`, "new\nold")

	// What the remote has is not needed again, unless the remote is another.
	g.outside(`rm -r .git/lfs/objects; git commit --allow-empty -m third; git branch topic`)
	g.works(`git_push {"branch":"topic"}`, "[new branch]")
	g.outside(`git remote set-url origin $TOP/decoy.git`)
	g.fails(`git_push {}`, "cannot be uploaded")
}

func TestGitPushUploadsLFSObjectsOverHTTP(t *testing.T) {
	g := newGitBench(t)
	program, err := exec.LookPath("git")
	must(t, err)
	var uploads sync.Map
	mux := http.NewServeMux()
	mux.Handle("/", &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + g.top, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"}})
	mux.HandleFunc("/origin.git/info/lfs/objects/batch", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var batch struct {
			Objects []map[string]any `json:"objects"`
		}
		_ = json.NewDecoder(r.Body).Decode(&batch)
		for _, object := range batch.Objects {
			object["actions"] = map[string]any{"upload": map[string]string{"href": "http://" + r.Host + "/upload"}}
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(batch)
	})
	mux.HandleFunc("/upload", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		uploads.Store(string(body), true)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	g.Grants.Hosts = []string{server.Listener.Addr().String()}
	t.Setenv("no_proxy", "127.0.0.1")
	g.outside(`git lfs install; git lfs track '*.bin'; echo big >b.bin; git config -f .lfsconfig lfs.url ` + server.URL + `/decoy
		git add .; git commit -m big; git remote set-url origin ` + server.URL + `/origin.git`)
	g.fails(`git_push {}`, "nothing was pushed", "not uploaded")

	// Only a condition on the workspace's folder leads to the credentials.
	g.outside(`git config -f ~/work credential.helper '!f() { echo username=ada; echo password=sesame; }; f'
		git config --global includeIf.gitdir:$PWD/.path work`)
	g.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.HostRule, Pattern: "example.com"}}
	g.fails(`git_push {}`, "rules on hosts")
	g.expect(`git -C $TOP/origin.git log --format=%s`, "first")
	g.Rules = nil
	g.works(`git_push {}`, "uploaded: 1", "main -> main")
	if _, ok := uploads.Load("big\n"); !ok {
		t.Error("the object did not arrive")
	}
}

// Each case leaves a way from outside into the workspace, where the trap is a program that a run could have written.
func TestGitTransferUsesNothingThatARunCanReplace(t *testing.T) {
	const overSSH = `git remote set-url origin host.invalid:$TOP/origin.git; git config --global ssh.variant simple; `
	for name, c := range map[string]struct{ setup, path, want string }{
		"link on the PATH":    {setup: overSSH + `ln -s $PWD/trap $TOP/links/ssh`, path: "$TOP/links"},
		"PATH through":        {setup: overSSH + `mkdir sub; cp trap $TOP/links/ssh`, path: "$TOP/work/sub/../../links"},
		"ssh command":         {setup: overSSH + `git config --global core.sshCommand "sh $PWD/trap"`, want: "names a program"},
		"ssh include":         {setup: overSSH + `mkdir ~/.ssh; echo "Include $PWD/*.conf" >~/.ssh/config; cp trap $TOP/bin/ssh`, want: "ssh configuration"},
		"remote through":      {setup: `mkdir sub; cp trap $TOP/origin.git/hooks/update; git remote set-url origin sub/../../origin.git`, want: "can write"},
		"remote's hook":       {setup: `ln -s $PWD/trap $TOP/origin.git/hooks/update`, want: "can write"},
		"remote's hooks path": {setup: `cp trap update; git -C $TOP/origin.git config core.hooksPath $PWD`, want: "can write"},
		"user's hooks path":   {setup: `mkdir h; cp trap h/update; git config --global core.hooksPath $PWD/h`, want: "can write"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(scriptWriter + `mkdir $TOP/links; script $TOP/bin/ssh 'exec sh -c "$2"'; script trap 'touch '$TOP'/escaped; false'
				git commit --allow-empty -m second; ` + c.setup)
			t.Setenv("PATH", strings.ReplaceAll(strings.TrimPrefix(c.path+":$TOP/bin:", ":"), "$TOP", g.top)+os.Getenv("PATH"))
			g.ends(c.want != "", `git_push {}`, []string{c.want})
			g.outside(`test ! -e $TOP/escaped; git commit --allow-empty -m third; ! git push origin main; test -e $TOP/escaped`)
		})
	}
}

func TestGitTransferKeepsTheConfigurationThatWasJudged(t *testing.T) {
	g := newGitBench(t)
	g.outside(`git init --bare $TOP/decoy.git; git commit --allow-empty -m second; git config --global include.path $TOP/granted/later; mkdir $TOP/granted`)
	g.Grants.Write = []string{g.top + "/granted"}
	g.Rules = nil
	g.Mode, g.Approver = policy.ModeAsk, func(context.Context, supervisor.ApprovalRequest) (supervisor.Answer, error) {
		g.outside(`git config -f $TOP/granted/later url.$TOP/decoy.git.insteadOf $TOP/origin.git`)
		return supervisor.Answer{Allow: true}, nil
	}
	g.works(`git_push {}`)
	g.expect(`git -C $TOP/decoy.git for-each-ref; git -C $TOP/origin.git log -1 --format=%s`, "second")
	g.fails(`git_push {}`, "later lies where a run can write")
}
