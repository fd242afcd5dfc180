// Package soak runs one long session on the real sandbox, against a server that keeps failing. See `make soak`.
package soak

import (
	"flag"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model/catalogue"
	"github.com/cordon/cordon/supervisor/model/chat"
	"github.com/cordon/cordon/traces"
)

var turns = flag.Int("turns", 1000, "the least number of model turns")

// A sample holds one value for each of gauges.
type sample [4]int

// slack is how far a gauge's median may rise between the first quarter of the session and the last.
var gauges = [...]struct {
	name  string
	slack int
}{{"live heap, KiB", 1024}, {"goroutines", 6}, {"descriptors", 4}, {"processes", 1}}

func measure() sample {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return sample{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors), descendants()}
}

func descendants() int {
	children := map[string][]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		data, _ := os.ReadFile(path) // The process may have ended.
		if fields := strings.Fields(string(data[strings.LastIndex(string(data), ")")+1:])); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(path)))
		}
	}
	found := children[strconv.Itoa(os.Getpid())]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return len(found)
}

func median(samples []sample, gauge int) int {
	return slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return a[gauge] - b[gauge] })[len(samples)/2][gauge]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSoak(t *testing.T) {
	s := &server{t: t}
	listener := httptest.NewServer(s)
	defer listener.Close()
	env := map[string]string{"OPENAI_BASE_URL": listener.URL, "OPENAI_API_KEY": "soak-key"}
	m, err := chat.New("openai", "soak", func(name string) string { return env[name] })
	must(t, err)
	project, err := supervisor.FindProject(t.TempDir(), t.TempDir())
	must(t, err)
	events := map[string]int{}
	session, err := supervisor.NewSession(supervisor.Options{
		Project: project, Model: m, ModelName: "openai:soak", Limits: supervisor.Limits{Context: 20000},
		Prices: map[string]catalogue.Price{"openai:soak": {Input: 1, Output: 5}},
		OnEvent: func(e traces.Event) {
			events[e.Type]++
			if result, ok := e.Body.(traces.ToolResult); ok && !result.Failed {
				events[result.Tool]++
			}
		},
	})
	must(t, err)
	for events["model_turn"] < *turns {
		if outcome, err := session.Run(t.Context(), supervisor.Task{Text: "keep looking"}); outcome.Status != traces.Done {
			t.Fatalf("got %+v, %v", outcome, err)
		}
	}
	listener.Close()

	quarter := len(s.samples) / 4
	for i, gauge := range gauges {
		early, late := median(s.samples[:quarter], i), median(s.samples[3*quarter:], i)
		t.Logf("%s: %d early, %d late", gauge.name, early, late)
		if early == 0 || late > early+gauge.slack {
			t.Errorf("%s did not stay flat", gauge.name)
		}
	}
	if n := descendants(); n > 0 {
		t.Errorf("%d processes outlived the session", n)
	}
	sessions, problems := project.Sessions()
	if len(sessions) != 1 || len(problems) > 0 || sessions[0].CostUSD == nil {
		t.Fatalf("got %+v, %v", sessions, problems)
	}
	got := sessions[0]
	t.Logf("%d requests, %d turns, %d runs, %d compactions, %d tokens in, %d out", s.requests, s.turns, got.Runs, events["compaction"], s.input, s.output)
	if got.InputTokens != s.input || got.OutputTokens != s.output || math.Abs(*got.CostUSD-float64(s.input+5*s.output)/1e6) > 1e-9 {
		t.Errorf("Cordon counted %d in, %d out and $%v", got.InputTokens, got.OutputTokens, *got.CostUSD)
	}
	if events["model_turn"] != s.turns || events["shell"] != s.commands || events["compaction"] == 0 {
		t.Errorf("the server asked for %d commands, and the events are %v", s.commands, events)
	}
}
