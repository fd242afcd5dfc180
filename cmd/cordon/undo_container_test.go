package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
)

// tableEngines maps the name of a test to the engine on which its subtests' commands run.
var tableEngines sync.Map

func (p project) tableVariables() (variables []string) {
	for name, e := range tableEngines.Range {
		if strings.HasPrefix(p.t.Name(), name.(string)+"/") {
			variables = []string{e.(engine).variable(), "CORDON_SANDBOX=docker"}
		}
	}
	return variables
}

// withoutLandlock relays to the engine, and takes Landlock out of each container's seccomp profile.
// To the worker that is a kernel without it, so the program needs no switch.
func (e engine) withoutLandlock(t *testing.T) engine {
	network, address, _ := strings.Cut(string(e), "://")
	relay := httptest.NewServer(&httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		}},
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
			if strings.HasSuffix(r.In.URL.Path, "/containers/create") {
				body, _ := io.ReadAll(r.In.Body) // the engine refuses a part
				r.Out.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("landlock_create"), []byte("withheld_create"))))
			}
		},
	})
	t.Cleanup(relay.Close)
	return engine("tcp://" + relay.Listener.Addr().String())
}

func TestUndoTableInContainers(t *testing.T) {
	shared := sharedEngine(t)
	for inside, e := range map[string]engine{"landlock": shared, "gate-alone": shared.withoutLandlock(t)} {
		t.Run(inside, func(t *testing.T) {
			tableEngines.Store(t.Name(), e)
			t.Run("enforcement", func(t *testing.T) {
				p := newProject(t, "{version: 1, runs: [{turns: [{text: done}]}]}")
				p.expect(0, "run", "hello")
				traces := p.home + "/projects/*/sessions/*/*.jsonl"
				if countMatches(traces, `"docker"`) == 0 || (countMatches(traces, `"landlock_abi":[1-9]`) == 0) != (inside == "gate-alone") {
					t.Error("the table would not run as its name says")
				}
			})
			for name, test := range map[string]func(*testing.T){
				"line endings": TestUndoOfEditsKeepsLineEndings, "subagents": TestUndoOfOneOfTwoSubagents,
				"overlaps": TestUndoSeesOverlappingSpans, "every kind": TestUndoAndRedoEveryKindOfChange,
				"no copy": TestUndoWithoutItsStoredCopy, "links": TestUndoWritesNothingBehindALink,
				"git": TestUndoPutsGitBack, "git folders": TestGitFoldersCannotBeEmptied, "worktree": TestUndoInALinkedWorktree,
				"side by side": TestUndoAfterProcessesRanSideBySide, "model": func(t *testing.T) { undoAgainstAModel(t, 2) },
			} {
				t.Run(name, test)
			}
		})
	}
}
