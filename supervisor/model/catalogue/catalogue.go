// Package catalogue says what is known of a hosted model: its prices, its sizes and its short names.
//
// The facts are catwalk's, fixed when Cordon was built, and nothing is fetched. A model
// that is missing here still works; only its price and sizes are unknown.
package catalogue

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// An Entry describes one model. A zero size is unknown.
type Entry struct {
	Price     *Price // nil where unknown
	Context   int64  // tokens, input and output together
	MaxOutput int64
	Reasons   bool
}

type index struct {
	entries  map[string]Entry  // by PROVIDER:MODEL
	defaults map[string]string // by provider
	dated    *regexp.Regexp
}

var load = sync.OnceValue(func() index {
	x := index{map[string]Entry{}, map[string]string{}, regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)}
	for _, p := range embedded.GetAll() {
		provider := string(p.ID)
		if !slices.Contains([]string{"anthropic", "openai", "gemini", "openrouter"}, provider) {
			continue
		}
		x.defaults[provider] = provider + ":" + p.DefaultLargeModelID
		for _, m := range p.Models {
			entry := Entry{Price: priceOf(m), Context: m.ContextWindow, MaxOutput: m.DefaultMaxTokens, Reasons: m.CanReason}
			x.entries[provider+":"+m.ID] = entry
			if provider == "anthropic" { // It serves each snapshot under its undated name too.
				x.entries[provider+":"+x.dated.ReplaceAllString(m.ID, "")] = entry
			}
		}
	}
	return x
})

// Lookup finds PROVIDER:MODEL. An unlisted snapshot of a listed model has its sizes but no price, since snapshots' prices differ.
func Lookup(spec string) (Entry, bool) {
	if strings.HasPrefix(spec, "script:") || strings.HasPrefix(spec, "ollama:") {
		return Entry{}, false
	}
	x := load()
	if entry, ok := x.entries[spec]; ok {
		return entry, true
	}
	entry, ok := x.entries[x.dated.ReplaceAllString(spec, "")]
	entry.Price = nil
	return entry, ok
}

// Default returns a provider's usual model as PROVIDER:MODEL, or "" if it has none.
func Default(provider string) string { return load().defaults[provider] }

// priceOf judges catwalk's two cache columns by their size, because which one holds the
// price of a read differs from row to row. A read costs less than input, and a write more.
func priceOf(m catwalk.Model) *Price {
	if m.CostPer1MIn <= 0 && !strings.HasSuffix(m.ID, ":free") {
		return nil
	}
	p := Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut, Cached: m.CostPer1MIn, CacheWrite: max(m.CostPer1MIn, m.CostPer1MInCached)}
	for _, column := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if column > 0 {
			p.Cached = min(p.Cached, column)
		}
	}
	return &p
}
