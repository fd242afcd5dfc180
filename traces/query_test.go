package traces

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestQuery(t *testing.T) {
	path := writeSealed(t, t.TempDir(), testKey, "r",
		RunStart{Workspace: "/w"},
		ModelRequest{Model: "openai:m"},
		ModelRequest{Model: "script:m"},
		ToolCall{Call: "a", Tool: "shell", Decision: "ask", Arguments: json.RawMessage(`{"command":"make"}`)},
		Approval{Call: "a", Allowed: true},
		Connection{Host: "api.example.test", Port: 443, Allowed: true},
		Connection{Host: "other.test", Port: 443},
		Changes{Call: "a", Files: []FileChange{{Path: "src/[id].go"}, {Path: "README"}}},
		ToolResult{Call: "a", Tool: "shell", Changed: []string{"src/[id].go", "README"}, Refused: []Refusal{{Kind: "network", Target: "other.test:443"}}},
		ToolCall{Call: "a", Tool: "write_file", Decision: "deny", Arguments: json.RawMessage(`{"path":"./srcs"}`)},
		Transfer{Host: "git.example.test"},
	)
	for _, c := range []struct {
		filter Filter
		want   []int64
	}{
		{Filter{Question: Changed, Paths: []string{"src/[id].go"}}, []int64{8}},
		{Filter{Question: Changed, Paths: []string{"/w/src/"}}, []int64{8}},
		{Filter{Question: Changed, Paths: []string{"srcs"}}, nil},
		{Filter{Question: Approvals, Tools: []string{"shell"}}, []int64{5}},
		{Filter{Question: Refused}, []int64{7, 9, 10}},
		{Filter{Question: Egress}, []int64{2, 6, 11}},
		{Filter{Paths: []string{"**/*.go"}}, []int64{8, 9}},
		{Filter{Paths: []string{"srcs"}}, []int64{10}},
		{Filter{Hosts: []string{"*.Example.test"}}, []int64{6, 11}},
		{Filter{Hosts: []string{"other.test:443"}}, []int64{7, 9}},
		{Filter{Decisions: []string{"ask"}}, []int64{4}},
		{Filter{Types: []string{"transfer"}, Since: time.Unix(1, 0)}, []int64{11}},
		{Filter{Until: time.Unix(1, 0)}, nil},
	} {
		var got []int64
		for hit, err := range queryTrace(path, c.filter) {
			noError(t, err)
			got = append(got, gjson.GetBytes(hit.Line, "seq").Int())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got lines %v, want %v", c.filter, got, c.want)
		}
	}
}

func TestQueryNamesDamageInLinesItWouldSkip(t *testing.T) {
	for line, want := range map[string]string{
		`{"v":2,"type":"notice"}`:    ":3: trace format version 2",
		`{"v":1,"type":"notice"`:     ":3: not a trace event",
		strings.Repeat("[", 1<<20):   ":3: not a trace event",
		strings.Repeat("x", maxLine): ":3: an event is over the limit",
	} {
		path := filepath.Join(t.TempDir(), "r.jsonl")
		noError(t, os.WriteFile(path, []byte("\uFEFF"+`{"v":1,"type":"hologram"}`+"\r\n\r\n"+line+"\n"), 0o600))
		var last error
		for _, last = range queryTrace(path, Filter{Question: Egress}) {
			if last == nil {
				t.Error("a line matched")
			}
		}
		if last == nil || !strings.Contains(last.Error(), want) {
			t.Errorf("got %v, want %q", last, want)
		}
	}
}
