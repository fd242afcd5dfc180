package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestDecide(t *testing.T) {
	reader, writer := policy.TierTools(policy.ReadOnly), policy.TierTools(policy.Full)
	rights := []policy.Rights{{Tools: reader}, {Tools: reader, Mode: policy.ModeAuto}, {Tools: writer}, {Tools: writer, Mode: policy.ModeAuto}}
	for call, want := range map[policy.Call]string{
		{Tool: "grep"}:                       "allow allow allow allow",
		{Tool: "edit_file"}:                  "deny deny ask+write allow+write",
		{Tool: "write_file"}:                 "deny deny ask+write allow+write",
		{Tool: policy.RunAgent}:              "deny deny deny deny",
		{Tool: "shell", Class: policy.Read}:  "allow allow allow allow",
		{Tool: "shell"}:                      "allow allow allow allow+write",
		{Tool: "shell", Retry: true}:         "deny deny ask+write allow+write",
		{Tool: "shell", Class: policy.Write}: "deny deny ask+write allow+write",
	} {
		var got []string
		for _, r := range rights {
			d := policy.Decide(r, call)
			if d.Verdict == policy.Ask && !strings.Contains(d.Reason, "--mode auto") {
				t.Errorf("%+v: %q names no mode", call, d.Reason)
			}
			if got = append(got, d.Verdict.String()); d.Write {
				got[len(got)-1] += "+write"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %v, want %s", call, got, want)
		}
	}
	if d := policy.Decide(policy.Rights{Tools: policy.Tools{"x"}}, policy.Call{Tool: "x"}); d.Verdict != policy.Deny {
		t.Errorf("a tool that does not exist: %+v", d)
	}
}

func TestIntersectOnlyNarrows(t *testing.T) {
	got := policy.Tools{"shell", "write_file", policy.RunAgent, "grep", "grep"}.Intersect(policy.TierTools(policy.ReadOnly))
	if !slices.Equal(got, policy.Tools{"grep", "shell"}) || got.Tier() != policy.ReadOnly {
		t.Errorf("got %v, tier %v", got, got.Tier())
	}
}

func TestParseMode(t *testing.T) {
	if m, err := policy.ParseMode("auto"); m != policy.ModeAuto || err != nil {
		t.Errorf("auto: %v, %v", m, err)
	}
	if m, err := policy.ParseMode("atuo"); m != policy.ModeAsk || err == nil {
		t.Errorf("atuo: %v, %v", m, err)
	}
}
