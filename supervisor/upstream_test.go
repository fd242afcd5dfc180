package supervisor_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

// companyProxy serves every http:// request itself, on a machine that can look no name up.
func companyProxy(t *testing.T, serve http.HandlerFunc) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6WHE3LWh1bnRlcjI=" {
			w.Header().Set("Proxy-Authenticate", `Basic realm="company"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	for _, name := range []string{"http_proxy", "no_proxy", "NO_PROXY"} {
		t.Setenv(name, "")
	}
	t.Setenv("HTTP_PROXY", strings.Replace(server.URL, "//", "//me:Xq7-hunter2@", 1))
	resolver := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = resolver })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no DNS") }}
}

func TestTheWebIsReachedThroughTheUsersProxy(t *testing.T) {
	companyProxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "search.test" {
			fmt.Fprint(w, `{"results":[{"title":"Found","url":"http://pages.test/found"}]}`)
		} else {
			fmt.Fprint(w, "text of ", r.RequestURI, " for Xq7-hunter2")
		}
	})
	const task = "Read http://10.0.0.7/ http://0x7f000001/ http://wiki/ http://db.internal/ http://docs.internal/"
	b := newBench(t, plays{task: {calls(use("web_search", "query", "pumps"), fetchURL("http://pages.test/found"), fetchURL("http://10.0.0.7/"),
		fetchURL("http://0x7f000001/"), fetchURL("http://wiki/"), fetchURL("http://db.internal/"), fetchURL("http://docs.internal/")), echo}})
	b.Web, b.Grants.Hosts, b.Mode = supervisor.Web{URL: "http://search.test"}, []string{"docs.internal"}, policy.ModeAuto
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: task})
	must(t, err)
	contains(t, outcome.Answer, "1. Found", "text of http://pages.test/found for [masked secret]", "--allow-host 10.0.0.7:80", "in the usual form",
		"--allow-host wiki:80", "--allow-host db.internal:80", "text of http://docs.internal/")
	if sent := bodies[traces.Connection](b); len(sent) != 7 || strings.Count(outcome.Answer, "text of") != 2 {
		t.Errorf("traced %+v: %s", sent, outcome.Answer)
	}
}

func TestGitTransfersGoThroughTheUsersProxy(t *testing.T) {
	g := newGitBench(t)
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + g.top, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"}}
	companyProxy(t, backend.ServeHTTP)
	g.Grants.Hosts = []string{"git.test"}
	g.outside(`git commit --allow-empty -m second; git config remote.origin.url http://git.test/origin.git`)
	g.works(`git_push {}`, "main -> main")
	g.expect(`git -C $TOP/origin.git log -1 --format=%s`, "second")
	g.expect(`! grep -rl hunter2 `+g.Project.Dir, "")
}
