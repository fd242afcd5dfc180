package supervisor

import (
	"fmt"
	"strings"
	"sync"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/catalogue"
)

// bill is what one run's requests have used.
type bill struct {
	model.Usage
	// unmetered is set once a reply comes with no token counts.
	unmetered bool
	warned    bool
}

// budget is what all the runs of a task have used.
type budget struct {
	mu     sync.Mutex
	tokens int64
	usd    float64
	// unmetered names a model that sent no token counts.
	unmetered string
}

// check says why no more requests may start, if that is so.
func (b *budget) check(l Limits) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case l.Cost > 0 && b.usd >= l.Cost:
		return incompleteError(fmt.Sprintf("reached the cost limit of $%g (--max-cost), with $%.4f spent", l.Cost, b.usd))
	case l.Tokens > 0 && b.tokens >= l.Tokens:
		return incompleteError(fmt.Sprintf("reached the limit of %d tokens (--max-tokens), with %d used", l.Tokens, b.tokens))
	case (l.Cost > 0 || l.Tokens > 0) && b.unmetered != "":
		return incompleteError(b.unmetered + " reported no token counts, so --max-cost and --max-tokens cannot be kept")
	}
	return nil
}

// charge adds a reply to the run's bill and the task's budget.
func (r *run) charge(u model.Usage) {
	r.bill.Input += u.Input
	r.bill.Output += u.Output
	r.bill.Cached += u.Cached
	r.bill.CacheWrite += u.CacheWrite
	b := &r.tree.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens += u.Input + u.Output
	if !r.metered(u) {
		r.bill.unmetered, b.unmetered = true, r.modelName
	}
	if price := r.priceOf(r.modelName); price != nil {
		b.usd += price.Cost(u)
	}
}

// metered is false if the server kept its counts to itself: only a script reads a request for no tokens.
func (r *run) metered(u model.Usage) bool {
	return u.Input > 0 || strings.HasPrefix(r.modelName, "script:")
}

// cost is nil if the price or the counts are unknown.
func (r *run) cost(u model.Usage, metered bool) *float64 {
	if price := r.priceOf(r.modelName); price != nil && metered {
		return new(price.Cost(u))
	}
	return nil
}

func (s *session) priceOf(name string) *catalogue.Price {
	if name == "" { // A command with no model should not pay for loading the catalogue.
		return nil
	}
	if price, ok := s.Prices[name]; ok {
		return &price
	}
	entry, _ := catalogue.Lookup(name)
	return entry.Price
}

// checkPriced refuses a model whose spending the cost limit could not see.
func (s *session) checkPriced(name string) error {
	if s.Limits.Cost > 0 && s.priceOf(name) == nil {
		return usagef("--max-cost cannot be kept: the price of %s is unknown\n"+
			"hint: give it with --price %[1]s=INPUT/OUTPUT, in dollars for a million tokens, or use --max-tokens", name)
	}
	return nil
}
