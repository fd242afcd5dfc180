package app

import (
	"os"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/supervisor/model/catalogue"
)

const modelHint = "pass --model PROVIDER:MODEL or set CORDON_MODEL, or model in ~/.cordon/config.toml, to one of\n" + ModelChoices

// ModelChoices lists the providers and what each needs, for a front end to show.
const ModelChoices = `  anthropic:MODEL   needs ANTHROPIC_API_KEY; or just sonnet, opus or haiku
  openai:MODEL      needs OPENAI_API_KEY; OPENAI_BASE_URL names another server
  gemini:MODEL      needs GEMINI_API_KEY
  openrouter:MODEL  needs OPENROUTER_API_KEY
  ollama:MODEL      a local Ollama; OLLAMA_HOST names another
  script:FILE       scripted turns, for tests`

func keyVariable(provider string) string { return strings.ToUpper(provider) + "_API_KEY" }

// keyedProviders returns the providers whose key is set.
func keyedProviders() []string {
	return slices.DeleteFunc([]string{"anthropic", "openai", "gemini", "openrouter"}, func(provider string) bool {
		return strings.TrimSpace(os.Getenv(keyVariable(provider))) == ""
	})
}

// fullName turns an alias, or a listed model's bare name, into PROVIDER:MODEL at
// the first of the providers that has it. Any other bare name comes back as it is.
func fullName(spec string, providers []string) string {
	if provider, name, ok := strings.Cut(spec, ":"); ok {
		provider = strings.ToLower(provider)
		if full, ok := catalogue.Alias(provider, name); ok {
			return full
		}
		return provider + ":" + name
	}
	for _, provider := range providers {
		if full, ok := catalogue.Alias(provider, spec); ok {
			return full
		}
		if _, ok := catalogue.Lookup(provider + ":" + spec); ok {
			return provider + ":" + spec
		}
	}
	return spec
}

// resolveAliases gives each agent's alias to the session's provider, or else to one with a key.
// It returns the agents, of all or of the one wanted, that are left with the session's model.
func resolveAliases(roster []agents.Definition, wanted, session string, keyed []string) (unserved []string) {
	provider, _, _ := strings.Cut(session, ":")
	providers := append([]string{provider}, keyed...)
	if provider == "script" { // A scripted trial must not spend money because of an alias.
		providers = nil
	}
	for i := range roster {
		def := &roster[i]
		if def.Model = fullName(def.Model, providers); def.Model == "" || strings.Contains(def.Model, ":") {
			continue
		}
		if wanted == "" || wanted == def.Name {
			unserved = append(unserved, def.Name+" ("+def.Model+")")
		}
		def.Model = ""
	}
	return unserved
}
