package supervisor_test

import (
	"errors"
	"testing"

	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model/catalogue"
	"github.com/cordon/cordon/traces"
)

// dollarATurn prices the bench's ten input tokens.
var dollarATurn = map[string]catalogue.Price{"test:model": {Input: 1e5}}

func TestBudgetHoldsForTheTree(t *testing.T) {
	for flag, limits := range map[string]supervisor.Limits{"--max-cost": {Cost: 3}, "--max-tokens": {Tokens: 39}} {
		b := newBench(t, plays{"main": {calls(delegate("explore", "child"))}, "child": {calls(use("list_dir", "path", "."))}})
		b.Prices, b.Limits = dollarATurn, limits
		contains(t, b.run(traces.Incomplete).Reason, flag)
		var spent float64
		for _, end := range bodies[traces.RunEnd](b) {
			spent += *end.CostUSD
		}
		if len(b.requests) != 3 || len(bodies[traces.ModelRequest](b)) != 3 || spent != 3 {
			t.Errorf("%s: %d requests cost $%v", flag, len(b.requests), spent)
		}
	}
}

func TestUnpricedModelHasNoCostAndNoCostLimit(t *testing.T) {
	b := newBench(t, plays{"main": {say("hi")}})
	b.run(traces.Done)
	if bodies[traces.RunEnd](b)[0].CostUSD != nil || bodies[traces.ModelTurn](b)[0].CostUSD != nil {
		t.Error("an unknown price has a cost")
	}
	b.Limits.Cost = 1
	if _, err := b.session().Run(t.Context(), supervisor.Task{Text: "main"}); !errors.Is(err, supervisor.ErrUsage) || len(b.requests) != 1 {
		t.Errorf("got %v after %d requests", err, len(b.requests))
	}
}
