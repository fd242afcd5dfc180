package traces

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestQueryRunsMergesByTime(t *testing.T) {
	dir := t.TempDir()
	// Run c's clock is set back, and run d is damaged.
	for id, seconds := range map[string][]int{"a": {1, 4, 9}, "b": {2, 3, 8}, "c": {5, 7, 6}, "d": {0, -1}} {
		var lines strings.Builder
		for _, s := range seconds {
			if s < 0 {
				lines.WriteString("damage\n")
				continue
			}
			fmt.Fprintf(&lines, `{"v":1,"type":"run_start","time":%q}`+"\n", time.Unix(int64(s), 0).UTC().Format(time.RFC3339))
		}
		if err := os.WriteFile(filepath.Join(dir, id+".jsonl"), []byte(lines.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found, _ := Find(dir)
	var got []string
	for hit, err := range QueryRuns(found.Runs, Filter{}) {
		var e Event
		if err != nil || e.UnmarshalJSON(hit.Line) != nil {
			got = append(got, hit.Run.ID+"!")
			continue
		}
		got = append(got, fmt.Sprint(hit.Run.ID, e.Time.Unix()))
	}
	if want := strings.Fields("d0 d! a1 b2 b3 a4 c5 c7 c6 b8 a9"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestArgumentsAtTheDecodersDepthCanBeRead(t *testing.T) {
	arguments := `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
	path := writeSealed(t, t.TempDir(), testKey, "r", RunStart{}, ToolCall{Arguments: json.RawMessage(arguments)})
	var got string
	for e, err := range Read(path) {
		if call, ok := e.Body.(ToolCall); ok {
			err = json.Unmarshal(call.Arguments, &got)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if got != arguments {
		t.Errorf("got %.40s", got)
	}
}
