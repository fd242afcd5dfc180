package tools

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestEveryToolIsDescribed(t *testing.T) {
	for _, offered := range Offer(append(policy.TierTools(policy.Full), policy.RunAgent, policy.WaitAgent, policy.StopAgent), []string{"explore"}) {
		var s schema
		if err := json.Unmarshal(offered.Schema, &s); err != nil || s.Properties == nil || offered.Description == "" {
			t.Errorf("%s: %s, %v", offered.Name, offered.Schema, err)
		}
	}
}

func TestOnlyWritersAreOfferedWrite(t *testing.T) {
	for _, tier := range []policy.Tier{policy.ReadOnly, policy.Full} {
		for _, offered := range Offer(policy.TierTools(tier), nil) {
			if got := strings.Contains(string(offered.Schema), `"write":`); offered.Name == Shell && got != (tier == policy.Full) {
				t.Errorf("%v: %s", tier, offered.Schema)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		tool, arguments string
		want            Args
	}{
		{"read_file", `{"path": "a", "offset": 10.0, "limit": null}`, Args{Path: "a", Offset: 10}},
		{"list_tree", ``, Args{}},
		{"write_file", `{"path":"a","content":""}`, Args{Path: "a"}},
		{"edit_file", `{"path":"a","old":" ","new":"","replace_all": true}`, Args{Path: "a", Old: " ", ReplaceAll: true}},
	} {
		if got, err := Decode(c.tool, c.arguments); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s(%s) = %+v, %v", c.tool, c.arguments, got, err)
		}
	}
	args, err := Decode(Shell, `{"command":"ls","timeout":7,"write":true}`)
	if err != nil || args.Timeout() != 7*time.Second || args.Class() != policy.Write {
		t.Errorf("got %+v, %v", args, err)
	}
}

func TestBadArgumentsSayWhatToFix(t *testing.T) {
	for _, c := range [][3]string{
		{"read_file", `{"path": "a"`, "not valid JSON"},
		{"read_file", `["a"]`, "one JSON object"},
		{"read_file", `{"file_path":"a"}`, `"path" is missing; "file_path" is not an argument of this tool. Call it as read_file(path: string, offset?: integer`},
		{"read_file", `{"path":"a","PATH":"b"}`, `"PATH" is not an argument`},
		{"read_file", `{"path":"a","offset":-1}`, `"offset" must be a whole number`},
		{"read_file", `{"path":"a","limit":"5"}`, `"limit" must be a whole number`},
		{"read_file", `{"path":7}`, "must be a string, not 7"},
		{"write_file", `{"path":"a","content":null}`, `"content" is missing`},
		{"edit_file", `{"path":"a","old":"","new":"b"}`, `"old" must not be empty`},
		{"shell", `{"command":"ls","timeout":120000}`, "to 3600, not 120000"},
		{"shell", `{"command":"ls","write":"yes"}`, "true or false"},
		{"shell", `{"command":"ls\u0000"}`, "NUL"},
		{"shell", `{"command":"` + strings.Repeat("x", maxCommand+1) + `"}`, "split it up"},
		{"run_agent", `{"agent":"explore","task":" "}`, "blank"},
	} {
		if _, err := Decode(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s(%.60s): got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestLongOutputKeepsBothEndsInBoundedMemory(t *testing.T) {
	const limit = 1024
	output := NewOutput(limit)
	for i := range 100_000 {
		_, _ = fmt.Fprintf(output, "línea %d\n", i)
	}
	if held := cap(output.head) + cap(output.tail); held > 8*limit {
		t.Errorf("holds %d bytes", held)
	}
	got := Report(output, sandbox.Result{ExitCode: 3}, nil)
	if len(got) > limit || !strings.HasPrefix(got, "línea 0\n") || !strings.HasSuffix(got, "línea 99999\n[exit code 3]") || !strings.Contains(got, "For the rest") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestReportFitsAtEverySize(t *testing.T) {
	const limit = 1024
	crowded := sandbox.Result{Changed: strings.Fields(strings.Repeat(strings.Repeat("p", 90)+" ", 500))}
	for size := range 3 * limit {
		for _, result := range []sandbox.Result{{}, crowded} {
			output := NewOutput(limit)
			_, _ = output.Write([]byte(strings.Repeat("世", limit)[:size]))
			if got := Report(output, result, nil); len(got) > limit || !utf8.ValidString(got) || !strings.HasSuffix(got, "[exit code 0]") {
				t.Fatalf("size %d gave %d bytes: %q", size, len(got), got)
			}
		}
	}
}

func TestReportNamesBinaryOutputRefusalsAndChanges(t *testing.T) {
	output := NewOutput(4096)
	_, _ = output.Write([]byte("\x7fELF\x00\x01"))
	got := Report(output, sandbox.Result{
		Changed: []string{"a\nb"}, Refused: []sandbox.Refusal{{Op: "open", Target: ".git/config", Reason: "protected"}},
	}, nil)
	for _, want := range []string{"[Binary output, 6 bytes", `[changed: "a\nb"]`, `refused open ".git/config": protected`} {
		if !strings.Contains(got, want) || strings.Contains(got, "ELF") {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
