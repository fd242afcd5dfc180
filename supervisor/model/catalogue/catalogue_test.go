package catalogue

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cordon/cordon/supervisor/model"
)

func TestCachePricesAreReadFromEitherColumn(t *testing.T) {
	for spec, want := range map[string]Price{
		"anthropic:claude-sonnet-4-5":  {3, 15, 0.3, 3.75},
		"openai:gpt-5.4":               {2.5, 15, 0.25, 2.5},
		"openai:gpt-4o":                {2.5, 10, 1.25, 2.5},
		"openai:gpt-5.4-pro":           {30, 180, 30, 30},
		"gemini:gemini-3.1-flash-lite": {0.25, 1.5, 0.025, 0.25},
	} {
		if got, _ := Lookup(spec); got.Price == nil || *got.Price != want {
			t.Errorf("%s: got %+v, want %+v", spec, got.Price, want)
		}
	}
}

func TestUnknownPriceIsNotZero(t *testing.T) {
	for _, spec := range []string{"openai:new", "ollama:gpt-4o", "openai:gpt-4o-2024-05-13", "gemini:gpt-4o"} {
		if got, _ := Lookup(spec); got.Price != nil {
			t.Errorf("%s has the price %+v", spec, got.Price)
		}
	}
}

func TestDefaultsAndAliasesAreListed(t *testing.T) {
	specs := []string{Default("anthropic"), Default("openai"), Default("gemini"), Default("openrouter")}
	for _, a := range aliases {
		for _, provider := range []string{"anthropic", "openrouter"} {
			spec, _ := Alias(provider, a.name)
			specs = append(specs, spec)
		}
	}
	for _, spec := range specs {
		if got, _ := Lookup(spec); got.Price == nil || got.Context == 0 {
			t.Errorf("%q: %+v", spec, got)
		}
	}
}

func TestEachTokenIsChargedOnce(t *testing.T) {
	got := Price{3, 15, 0.3, 3.75}.Cost(model.Usage{Input: 1000, Cached: 600, CacheWrite: 300, Output: 200, Reasoning: 150})
	if want := (300 + 180 + 1125 + 3000) / 1e6; math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A model that the manual shows must have a price, or its examples of --max-cost are refused.
func TestShownModelsAreListed(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	shown := regexp.MustCompile(`(?:openai:gpt|anthropic:claude|gemini:gemini)-[a-z-]*\d[\w.-]*\w`)
	found := 0
	for _, page := range append(pages, "../../../README.md", "../../../cmd/cordon/internal/manual/examples.go") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range shown.FindAllString(string(text), -1) {
			if got, _ := Lookup(spec); got.Price == nil && !strings.Contains(spec, "embedding") {
				t.Errorf("%s shows %s, which has no price", page, spec)
			}
			found++
		}
	}
	if found == 0 {
		t.Error("no page shows a model")
	}
}
