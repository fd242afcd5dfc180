package supervisor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/internal/tool/webtool"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// site is a search service and some pages. Its address can be allowed while its name, localhost, is not.
type site struct {
	address, byName string
	mu              sync.Mutex
	paths           []string
}

func newSite(t *testing.T) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch s.paths = append(s.paths, r.URL.Path); r.URL.Path {
		case "/search":
			fmt.Fprintf(w, `{"results":[{"title":"Found","url":"%s/found"}]}`, s.byName)
		case "/go":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case "/long":
			fmt.Fprint(w, strings.Repeat("filler\n", 5000), "the end")
		default:
			fmt.Fprint(w, "text of ", r.URL.Path)
		}
	}))
	t.Cleanup(server.Close)
	s.address, s.byName = server.Listener.Addr().String(), strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return s
}

func (s *site) bench(t *testing.T, p plays) *bench {
	b := newBench(t, p)
	b.Web, b.Grants.Hosts, b.Mode = supervisor.Web{URL: "http://" + s.address}, []string{s.address}, policy.ModeAuto
	return b
}

func (s *site) expect(t *testing.T, paths ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.paths, paths) {
		t.Errorf("the server got %q, want %q", s.paths, paths)
	}
}

func fetchURL(url string) model.Call { return use("web_fetch", "url", url) }

func TestWebFetchTakesNoURLOfAModel(t *testing.T) {
	s := newSite(t)
	task, brief := "Read "+s.byName+"/mine.", "Read "+s.byName+"/composed"
	b := s.bench(t, plays{
		task: {calls(delegate("search", brief)), echo},
		brief: {calls(fetchURL(s.byName+"/composed"), fetchURL(s.byName+"/mine#part"), fetchURL(s.byName+"/mine?data"), fetchURL(s.byName+"/found"),
			use("web_search", "query", "pumps"), fetchURL(s.byName+"/found")), echo},
	})
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: task})
	must(t, err)
	contains(t, outcome.Answer, "Refused", "--allow-host localhost:", "Untrusted", "text of /mine", "|Refused", "|Refused", "1. Found", "text of /found")
	s.expect(t, "/mine", "/search", "/found")
	if sent := bodies[traces.Connection](b); len(sent) != 3 || sent[1].Query != "pumps" || sent[2].URL != s.byName+"/found" {
		t.Errorf("traced %+v", sent)
	}
}

func TestWebFetchJudgesEveryRedirect(t *testing.T) {
	s, closed := newSite(t), newSite(t)
	toClosed, toOpen := s.byName+"/go?to=http://"+closed.address+"/a", s.byName+"/go?to="+s.byName+"/b"
	task := fmt.Sprint(toClosed, " ", toOpen, " ", closed.byName)
	b := s.bench(t, plays{task: {calls(fetchURL(toClosed), fetchURL(closed.byName), fetchURL(toOpen), fetchURL("http://"+s.address+"/go?to="+s.byName+"/c")), echo}})
	outcome, err := b.session().Run(t.Context(), supervisor.Task{Text: task})
	must(t, err)
	contains(t, outcome.Answer, "is a loopback", "--allow-host "+closed.address, "|", "is a loopback", "text of /b", "it redirects to", "its host is not allowed")
	s.expect(t, "/go", "/go", "/b", "/go")
	closed.expect(t)
}

func TestWebFetchAsksWithTheWholeURL(t *testing.T) {
	s := newSite(t)
	second := model.Call{Name: "web_fetch", Arguments: `{"page":2,"url":"` + s.byName + `/long"}`}
	b := s.bench(t, plays{"main": {calls(fetchURL(s.byName+"/no?data"), fetchURL(s.byName+"/long"), second), echo}})
	var asked []string
	b.Mode, b.Approver = policy.ModeAsk, func(_ context.Context, request supervisor.ApprovalRequest) (supervisor.Answer, error) {
		asked = append(asked, request.URL)
		return supervisor.Answer{Allow: len(asked) > 1}, nil
	}
	contains(t, b.run(traces.Done).Answer, "Denied by the user", "Page 1 of 2", "page: 2", "Page 2 of 2", "the end")
	if !slices.Equal(asked, []string{s.byName + "/no?data", s.byName + "/long"}) {
		t.Errorf("asked about %q", asked)
	}
	s.expect(t, "/long")
}

func TestNoSecretLeavesForTheWeb(t *testing.T) {
	s := newSite(t)
	page := "http://" + s.address + "/p?"
	b := s.bench(t, plays{"main": {calls(use("web_search", "query", "why is Tok3n/value-98765 wrong"),
		fetchURL(page+"%zz=Tok3n%2Fvalue-98765"), fetchURL(page+"plain")), echo}})
	b.write(".env", "TOKEN=Tok3n/value-98765\n")
	contains(t, b.run(traces.Done).Answer, webtool.HoldsSecret, webtool.HoldsSecret, "text of /p")
	s.expect(t, "/p")
}

func TestWebOffOrDenied(t *testing.T) {
	s := newSite(t)
	both := calls(use("web_search", "query", "pumps"), fetchURL("http://"+s.address))
	p := plays{"main": {calls(delegate("search", "sub")), echo}, "sub": {both, echo}}
	b := s.bench(t, p)
	b.Web.Off = true
	contains(t, b.run(traces.Done).Answer, "not one of this run's tools", "not one of this run's tools")
	b = s.bench(t, p)
	b.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.HostRule, Pattern: "127.0.0.1"}}
	contains(t, b.run(traces.Done).Answer, "deny rule", "deny rule")
	s.expect(t)
}
