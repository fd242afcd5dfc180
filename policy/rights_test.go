package policy_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cordon/cordon/policy"
)

func some[T any](random *rand.Rand, all []T) []T {
	share := random.Float64()
	return slices.DeleteFunc(slices.Clone(all), func(T) bool { return random.Float64() > share })
}

// reach orders decisions by what can come of them without the user, and with.
func reach(d policy.Decision) (alone, approved int) {
	if approved = 1; d.Write {
		approved = 2
	}
	switch d.Verdict {
	case policy.Allow:
		return approved, approved
	case policy.Ask:
		return 0, approved
	}
	return 0, 0
}

func TestNoChildHasMoreThanItsParent(t *testing.T) {
	var pool []policy.Rule
	for _, verdict := range []string{"allow ", "ask ", "deny "} {
		pool = append(pool, under(t, verdict+"command:go test", verdict+"command:rm", verdict+"command:git", verdict+"path:src").Rules...)
	}
	names := append([]string{"*", "", "Shell", "web_fetch"}, everyTool...)
	calls := []policy.Call{shell("go test"), shell("rm x"), shell("git log"), shell("make"), write("make"), file("", "src/a"), file("", "b")}
	random := rand.New(rand.NewPCG(4, 1))
	for range 400 {
		profile := policy.Profile(random.IntN(3))
		parent := policy.Rights{
			Tools: some(random, names), Mode: everyMode[random.IntN(4)], Rules: some(random, pool), Granted: some(random, pool[:4]),
		}.Under(profile)
		definition := policy.Tools(some(random, names))
		child := parent.Child(definition)
		if (profile != policy.Builder || parent.Mode == policy.ModePlan) && parent.Tools.Tier() == policy.Full ||
			profile == policy.Reviewer && parent.Tools.Has("shell") {
			t.Fatalf("profile %v leaves %+v", profile, parent)
		}
		if child.Tools.Tier() > parent.Tools.Tier() || len(child.Granted) > 0 || child.Tools.Has(policy.RunAgent) {
			t.Fatalf("%+v has the child %+v", parent, child)
		}
		for _, tool := range names {
			if child.Tools.Has(tool) && (!parent.Tools.Has(tool) || !definition.Has(tool)) {
				t.Fatalf("%+v and %v give a child %s", parent, definition, tool)
			}
			for _, call := range calls {
				call.Tool = tool
				childAlone, childApproved := reach(policy.Decide(child, call))
				if alone, approved := reach(policy.Decide(parent, call)); childAlone > alone || childApproved > approved {
					t.Fatalf("%+v: the child %+v may do more than %+v", call, child, parent)
				}
			}
		}
	}
}
