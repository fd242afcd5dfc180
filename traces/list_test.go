package traces

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func listOne(t *testing.T, dir string) Run {
	t.Helper()
	runs, problems := (Catalog{Dir: dir}).List()
	if len(runs) != 1 || len(problems) != 0 {
		t.Fatalf("got %+v, %v", runs, problems)
	}
	return runs[0]
}

func TestListSample(t *testing.T) {
	got := listOne(t, "testdata/v1")
	want := Run{"r1", "s1", "r0", "general", "build && test", Incomplete, got.Started, 20, 10, 5, nil, sample}
	if got != want || got.Started.IsZero() {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestListTellsRunningFromKilled(t *testing.T) {
	dir := t.TempDir()
	turn := ModelTurn{InputTokens: 3, OutputTokens: 1, CostUSD: new(0.5)}
	w := create(t, filepath.Join(dir, "s", "r1.jsonl"), RunStart{}, turn, turn)
	if r := listOne(t, dir); r.Status != Running || r.InputTokens != 6 || *r.CostUSD != 1 {
		t.Errorf("while it is written: %+v", r)
	}
	must(w.Append(ModelTurn{}))
	must(w.Append(turn))
	must(w.file.WriteString(`{"v":1,"type":"run_e`))
	must(0, w.Close())
	if r := listOne(t, dir); r.Status != Stopped || r.OutputTokens != 3 || r.CostUSD != nil {
		t.Errorf("after its writer is gone: %+v", r)
	}
}

func TestListSkipsTheMiddleOfAFinishedTrace(t *testing.T) {
	dir := t.TempDir()
	w := create(t, filepath.Join(dir, "s", "r1.jsonl"), RunStart{})
	must(w.file.WriteString("a reader of this line would fail\n"))
	must(w.Append(RunEnd{Status: Done, Answer: strings.Repeat("long ", 5000)}))
	if r := listOne(t, dir); r.Status != Done {
		t.Errorf("got %+v", r)
	}
}

func TestDamageHidesNoOtherRun(t *testing.T) {
	dir := t.TempDir()
	create(t, filepath.Join(dir, "z", "older.jsonl"), RunStart{})
	create(t, filepath.Join(dir, "a", "newer.jsonl"), RunStart{})
	headless := filepath.Join(dir, "a", "headless.jsonl")
	end := must(create(t, headless).Append(RunEnd{Status: Done}))
	later := end.Time.AddDate(0, 0, 1)
	must(0, os.Chtimes(headless, later, later))
	runs, problems := (Catalog{Dir: dir}).List()
	var got []string
	for _, r := range runs {
		got = append(got, r.ID+" "+string(r.Status))
	}
	if strings.Join(got, ", ") != "older running, newer running, headless failed" || len(problems) != 1 {
		t.Errorf("got %q, %v", got, problems)
	}
}
