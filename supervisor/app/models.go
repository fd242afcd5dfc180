package app

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/catalogue"
	"github.com/cordon/cordon/supervisor/model/embed"
	"github.com/cordon/cordon/supervisor/model/script"
)

// Adapters holds the New functions of those packages below supervisor/model that a program links.
// Their SDKs take minutes to compile, so a program names only those that it wants.
type Adapters struct {
	Anthropic, Gemini, Responses func(name string, getenv func(string) string) (model.Model, error)
	Chat                         func(provider, name string, getenv func(string) string) (model.Model, error)
}

// ChooseModel opens the model and the embedding model, unless they are set. Open calls it;
// a front end calls it sooner to report a mistake before it waits for a task.
func (s *Setup) ChooseModel() (err error) {
	if s.Model != nil {
		return s.openEmbedder()
	}
	switch keyed := keyedProviders(); {
	case s.ModelName != "":
	case len(keyed) == 0:
		return UsageError{errors.New("no model is configured"), modelHint}
	case len(keyed) == 1: // Only one key leaves no doubt about who may see the code.
		s.ModelName = catalogue.Default(keyed[0])
		s.notify(fmt.Sprintf("using %s, since %s is the only key set; --model picks another", s.ModelName, keyVariable(keyed[0])))
	default:
		return UsageError{fmt.Errorf("no model is configured, and there are keys for %s", strings.Join(keyed, " and ")), modelHint}
	}
	if s.Model, s.ModelName, err = s.FindModel(s.ModelName); err != nil {
		return err
	}
	return s.openEmbedder()
}

// FindModel opens a model by any name that --model takes, and returns it with its PROVIDER:MODEL. It sends no request.
func (s *Setup) FindModel(name string) (model.Model, string, error) {
	if name = strings.TrimSpace(name); name == "" {
		return nil, "", errors.New("no model was named")
	}
	// Providers with no key come last, so that the error names the key to set.
	name = fullName(name, append(keyedProviders(), "anthropic", "openai", "gemini"))
	m, err := s.openModel(name)
	return m, name, err
}

// ResolveModels replaces each definition's alias with PROVIDER:MODEL. It returns the agents whose
// alias no provider with a key serves, which get the session's model.
func (s *Setup) ResolveModels(defs []agents.Definition) (unserved []string) {
	return resolveAliases(defs, "", s.ModelName, keyedProviders())
}

// openEmbedder needs a named model. A key alone chooses none, because the model is sent whole documents.
func (s *Setup) openEmbedder() (err error) {
	if s.Embedder != nil || s.EmbeddingModel == "" || strings.EqualFold(s.EmbeddingModel, "none") {
		return nil
	}
	if s.Embedder, err = embed.New(s.EmbeddingModel, os.Getenv); err != nil {
		return UsageError{Err: err}
	}
	return nil
}

func (s *Setup) openModel(spec string) (m model.Model, err error) {
	provider, name, _ := strings.Cut(spec, ":")
	// Most servers of the user's own speak only Chat Completions.
	responses := provider == "openai" && (s.OpenAIAPI == "responses" || s.OpenAIAPI != "chat" && strings.TrimSpace(os.Getenv("OPENAI_BASE_URL")) == "")
	var open func(string, func(string) string) (model.Model, error)
	switch {
	case provider == "" || name == "":
		return nil, UsageError{fmt.Errorf("model %q is not PROVIDER:MODEL", spec), modelHint}
	case provider == "script":
		open = func(string, func(string) string) (model.Model, error) { return script.Load(name) }
	case provider == "anthropic":
		open = s.adapters.Anthropic
	case provider == "gemini":
		open = s.adapters.Gemini
	case responses:
		open = s.adapters.Responses
	case provider != "openai" && provider != "openrouter" && provider != "ollama":
		return nil, UsageError{fmt.Errorf("unknown provider %q", provider), modelHint}
	case s.adapters.Chat != nil:
		open = func(string, func(string) string) (model.Model, error) {
			return s.adapters.Chat(provider, name, os.Getenv)
		}
	}
	if open == nil {
		return nil, UsageError{fmt.Errorf("this program has no adapter for %s", spec), "add it to app.Options.Adapters"}
	}
	if m, err = open(name, os.Getenv); err != nil {
		return nil, UsageError{Err: err}
	}
	return m, nil
}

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
