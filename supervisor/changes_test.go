package supervisor_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/undo"
	"github.com/cordon/cordon/traces"
)

func TestTraceHasHashesOfEachChange(t *testing.T) {
	b := newBench(t, plays{"main": {
		calls(create("tool.txt"), sh("ln a.txt twin && echo two >> twin"), bg("rm tool.txt")),
		calls(await("bg1")), say("done"),
	}})
	b.Mode = policy.ModeAuto
	b.run(traces.Done)
	names := map[string]string{}
	for _, text := range []string{"new\n", "one\n", "one\ntwo\n"} {
		names[fmt.Sprintf("%x", sha256.Sum256([]byte(text)))] = text
	}
	show := func(s *traces.FileState) string {
		if s == nil {
			return "-"
		}
		return names[s.SHA256]
	}
	var got []string
	for _, event := range bodies[traces.Changes](b) {
		for _, f := range event.Files {
			got = append(got, fmt.Sprint(event.Call, " ", f.Path, " ", show(f.Before), ">", show(f.After)))
		}
	}
	want := []string{"call-0-0 tool.txt ->new\n", "call-0-1 a.txt one\n>one\ntwo\n", "call-0-1 twin ->one\ntwo\n", "call-0-2/bg1 tool.txt new\n>-"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnstorableFileIsRefusedOrAnnounced(t *testing.T) {
	b := newBench(t, plays{"main": {calls(sh("rm a.txt")), echo}})
	b.Mode, b.Limits.UndoStore = policy.ModeAuto, 3
	contains(t, b.run(traces.Incomplete).Reason, "too large for the undo store", "trace prune", "--max-undo-store", "--unstorable allow")
	b.expectFile("a.txt", "one\n")
	b.AllowUnstorable = true
	b.run(traces.Done)
	b.expectFile("a.txt", "")
	contains(t, fmt.Sprint(bodies[traces.Notice](b)), `"a.txt" is not undoable`)
}

func TestNothingChangesWithoutTheStore(t *testing.T) {
	b := newBench(t, plays{"main": {calls(use("edit_file", "path", "a.txt", "old", "one", "new", "two"), sh("rm a.txt")), echo}})
	b.Mode, b.AllowUnstorable = policy.ModeAuto, true
	must(t, os.MkdirAll(b.Project.Dir, 0o700))
	must(t, os.WriteFile(filepath.Join(b.Project.Dir, "store"), nil, 0o600))
	contains(t, b.run(traces.Incomplete).Answer, "could not be recorded", "|", "could not be recorded")
	b.expectFile("a.txt", "one\n")
}

func TestUndoMeetsADenyRuleBeforeItChangesAnything(t *testing.T) {
	b := newBench(t, plays{"main": {calls(create("b.txt"), create("c.txt"), create("d.txt")), say("done")}})
	b.Mode = policy.ModeAuto
	b.run(traces.Done)
	run := strings.TrimSuffix(filepath.Base(b.traceFiles()[0]), ".jsonl")
	b.Rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "c.txt"}}
	for _, step := range []struct {
		opts undo.Options
		rest string
	}{{undo.Options{DryRun: true}, "new\n"}, {undo.Options{}, "new\n"}, {undo.Options{SkipConflicts: true}, ""}} {
		report, err := undo.Undo(t.Context(), b.session(), strings.ToUpper(run), step.opts)
		must(t, err)
		contains(t, fmt.Sprint(report.Conflicts), "c.txt the deny rule")
		b.expectFile("b.txt", step.rest)
		b.expectFile("c.txt", "new\n")
		b.expectFile("d.txt", step.rest)
	}
}
