package app

import (
	"errors"
	"fmt"
	"os"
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
