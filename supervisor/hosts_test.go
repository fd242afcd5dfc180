package supervisor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// serveHost starts a server, and returns its HOST:PORT and a command that sends it four requests at once and then one more.
func serveHost(t *testing.T, hits *atomic.Int32) (host, command string) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), fmt.Sprintf(`get() { curl -s --noproxy '' %s; }; get & get & get & get & wait; get`, server.URL)
}

func TestAnswersAboutAHost(t *testing.T) {
	for name, c := range map[string]struct {
		answer             supervisor.Answer
		asked, hits, saved int
	}{
		"denied":  {supervisor.Answer{Reason: "not there"}, 4, 0, 0},
		"once":    {supervisor.Answer{Allow: true}, 4, 20, 0},
		"session": {supervisor.Answer{Allow: true, Scope: supervisor.ThisRun}, 1, 20, 0},
		"saved":   {supervisor.Answer{Allow: true, Scope: supervisor.Saved}, 1, 20, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var hits atomic.Int32
			host, command := serveHost(t, &hits)
			b := newBench(t, nil)
			b.Model = turn(func(ctx context.Context, request model.Request) (model.Reply, error) {
				if len(request.Messages[len(request.Messages)-1].Results) > 0 {
					return echo(ctx, request)
				}
				first, second := sh(command), sh(command)
				first.ID, second.ID = "first", "second"
				return calls(first, second)(ctx, request)
			})
			saved := 0
			b.Mode, b.SaveRule = policy.ModeAuto, func(policy.Rule) error { saved++; return nil }
			b.Approver = func(_ context.Context, r supervisor.ApprovalRequest) (supervisor.Answer, error) {
				if r.Host != host || r.Rule.Pattern != host || !r.ForSession || len(r.Running) != 1 || r.Running[0] != command {
					t.Errorf("asked %+v", r)
				}
				return c.answer, nil
			}
			session := b.session()
			for range 2 {
				outcome, err := session.Run(t.Context(), supervisor.Task{Text: "main"})
				if err != nil || outcome.Status != traces.Done || !strings.Contains(outcome.Answer, c.answer.Reason) {
					t.Fatalf("%+v, %v", outcome, err)
				}
			}
			asked := bodies[traces.Approval](b)
			if len(asked) != c.asked || int(hits.Load()) != c.hits || saved != c.saved || len(bodies[traces.Connection](b)) != 20 {
				t.Fatalf("%d hits, %d saved, traced %+v", hits.Load(), saved, asked)
			}
			if a := asked[0]; a.Host != host || a.Call != "first" || a.Allowed != c.answer.Allow || a.Allowed && a.Scope != name {
				t.Errorf("traced %+v", a)
			}
		})
	}
}

func TestHostsThatAreNotAskedAbout(t *testing.T) {
	var hits atomic.Int32
	var hosts, commands []string
	for range 5 {
		host, command := serveHost(t, &hits)
		hosts, commands = append(hosts, host), append(commands, command)
	}
	b := newBench(t, plays{"main": {calls(sh(strings.Join(commands, "; "))), echo}})
	b.Mode, b.Rules = policy.ModeAuto, []policy.Rule{{Verdict: policy.Deny, Kind: policy.HostRule, Pattern: hosts[0]}}
	var asked []string
	b.Approver = func(_ context.Context, r supervisor.ApprovalRequest) (supervisor.Answer, error) {
		asked = append(asked, r.Host)
		return supervisor.Answer{}, nil
	}
	contains(t, b.run(traces.Done).Answer, "the deny rule", "Denied by the user", "3 other hosts were refused")
	if fmt.Sprint(asked) != fmt.Sprint(hosts[1:4]) || hits.Load() != 0 {
		t.Errorf("%d hits, asked about %v of %v", hits.Load(), asked, hosts)
	}
}
