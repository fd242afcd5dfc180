package config

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestConcurrentSavesLoseNoRule(t *testing.T) {
	p := newProject(t)
	var want []policy.Rule
	var wg sync.WaitGroup
	for i := range 10 {
		rule := policy.Rule{Verdict: policy.Allow, Kind: policy.CommandRule, Pattern: fmt.Sprintf(`echo "it's" '%d\'`, i)}
		want = append(want, rule)
		for range 2 {
			wg.Go(func() {
				if err := SaveRule(p, rule); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	c, err := sources{}.loadIn(t, p)
	must(t, err)
	if len(c.Rules) != len(want) || slices.ContainsFunc(want, func(r policy.Rule) bool { return !slices.Contains(c.Rules, r) }) {
		t.Errorf("got %q, want %q", c.Rules, want)
	}
}

func TestSaveKeepsABrokenFile(t *testing.T) {
	p, broken := newProject(t), "[rules]\nallow = ['command:make'"
	_, loadErr := sources{saved: broken}.loadIn(t, p)
	saveErr := SaveRule(p, policy.Rule{Verdict: policy.Allow, Kind: policy.PathRule, Pattern: "a"})
	if got := read(t, savedRulesPath(p)); loadErr == nil || saveErr == nil || got != broken {
		t.Errorf("load: %v; save: %v; the file holds %q", loadErr, saveErr, got)
	}
}
