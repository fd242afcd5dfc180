package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

var (
	everyMode = []policy.Mode{policy.ModePlan, policy.ModeAsk, policy.ModeAcceptEdits, policy.ModeAuto}
	everyTool = append(policy.TierTools(policy.Full), policy.RunAgent, policy.WaitAgent, policy.StopAgent)
)

func brief(d policy.Decision) string {
	if d.Write {
		return d.Verdict.String() + "+write"
	}
	return d.Verdict.String()
}

// inEveryMode gives the decisions in the order plan, ask, accept-edits, auto.
func inEveryMode(r policy.Rights, c policy.Call) string {
	var got []string
	for _, r.Mode = range everyMode {
		got = append(got, brief(policy.Decide(r, c)))
	}
	return strings.Join(got, " ")
}

const (
	reads   = "allow allow allow allow"
	tries   = "allow allow allow allow+write"
	edits   = "deny ask+write allow+write allow+write"
	changes = "deny ask+write ask+write allow+write"
	never   = "deny deny deny deny"
)

func TestEveryModeAndTool(t *testing.T) {
	want := map[policy.Call]string{{Tool: "git_branch", Command: "git branch --list"}: reads}
	for verdicts, tools := range map[string]string{
		reads: "read_file list_dir list_tree glob grep git_status git_diff git_log shell_read shell_kill run_agent wait_agent stop_agent " +
			"web_search web_fetch vector_search ingest_docs embedding",
		edits:   "write_file edit_file",
		changes: "git_commit git_branch git_fetch git_push mcp__* mcp__server__tool",
		tries:   "shell shell_bg",
	} {
		for tool := range strings.FieldsSeq(tools) {
			want[policy.Call{Tool: tool}] = verdicts
		}
	}
	for _, shell := range []string{"shell", "shell_bg"} {
		want[policy.Call{Tool: shell, Class: policy.Read}] = reads
		want[policy.Call{Tool: shell, Class: policy.Write}] = changes
		want[policy.Call{Tool: shell, Retry: true}] = changes
	}
	for _, tool := range everyTool {
		if want[policy.Call{Tool: tool}] == "" {
			t.Errorf("%s is missing from this test", tool)
		}
	}
	reader := policy.Rights{Tools: policy.TierTools(policy.ReadOnly)}
	for call, verdicts := range want {
		if got := inEveryMode(policy.Rights{Tools: everyTool}, call); got != verdicts {
			t.Errorf("%+v: got %s, want %s", call, got, verdicts)
		}
		readOnly := reads
		if !reader.Tools.Has(call.Tool) || verdicts == changes {
			readOnly = never
		}
		if got := inEveryMode(reader, call); got != readOnly {
			t.Errorf("read-only, %+v: got %s, want %s", call, got, readOnly)
		}
	}
	if got := inEveryMode(policy.Rights{Tools: policy.Tools{"x"}}, policy.Call{Tool: "x"}); got != never {
		t.Errorf("a tool that does not exist: %s", got)
	}
}

func TestOrdinaryReadsNeverPrompt(t *testing.T) {
	for _, first := range []string{
		"cd a && git log", "git status --short", "ls -la src", "grep -rn TODO . 2>/dev/null", "find . -name '*.go'",
		"git diff HEAD~1 -- '*.go'", "cat a b", "rg -n foo", `for f in *.md; do wc -l "$f"; done`, "echo $(git rev-parse HEAD)",
	} {
		for _, second := range []string{
			"| head", "| wc -l", "| sort | uniq -c", "| sed -n 1,20p", "| awk '{print $1}'",
			"&& pwd", "|| true", "; git branch -a", "| xargs -n1 echo", "2>&1 | tail -5",
		} {
			if got := inEveryMode(policy.Rights{Tools: everyTool}, shell(first+" "+second)); got != reads {
				t.Errorf("%s %s: %s", first, second, got)
			}
		}
	}
}

func TestIntersectOnlyNarrows(t *testing.T) {
	got := policy.Tools{"shell", "write_file", policy.RunAgent, "grep", "grep"}.Intersect(policy.TierTools(policy.ReadOnly))
	if !slices.Equal(got, policy.Tools{"grep", "shell"}) || got.Tier() != policy.ReadOnly {
		t.Errorf("got %v, tier %v", got, got.Tier())
	}
}

func TestParseMode(t *testing.T) {
	for _, want := range everyMode {
		if m, err := policy.ParseMode(want.String()); m != want || err != nil {
			t.Errorf("%v: %v, %v", want, m, err)
		}
	}
	if m, err := policy.ParseMode("atuo"); m != policy.ModeAsk || err == nil {
		t.Errorf("atuo: %v, %v", m, err)
	}
}
