package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/config"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/anthropic"
	"github.com/cordon/cordon/supervisor/model/chat"
	"github.com/cordon/cordon/supervisor/model/embed"
	"github.com/cordon/cordon/supervisor/model/gemini"
	"github.com/cordon/cordon/supervisor/model/responses"
	"github.com/cordon/cordon/supervisor/model/script"
)

// chooseModel settles the session's model and opens it.
func chooseModel(s *config.Config) (err error) {
	keyed := keyedProviders(os.Getenv)
	if s.ModelName == "" {
		if s.ModelName, err = defaultModel(keyed); err != nil {
			return err
		}
	}
	// Providers with no key come last, so that the error names the key to set.
	s.ModelName = fullName(s.ModelName, append(keyed, "anthropic", "openai", "gemini"))
	api := s.OpenAIAPI
	s.OpenModel = func(spec string) (model.Model, error) { return openModel(spec, api) }
	if s.Model, err = s.OpenModel(s.ModelName); err != nil {
		return err
	}
	return chooseEmbedder(s)
}

// chooseEmbedder opens the embedding model, if one is named. A key alone chooses none, because the model is sent whole documents.
func chooseEmbedder(s *config.Config) (err error) {
	if s.EmbeddingModel == "" || strings.EqualFold(s.EmbeddingModel, "none") {
		return nil
	}
	if s.Embedder, err = embed.New(s.EmbeddingModel, os.Getenv); err != nil {
		return usage(err, "")
	}
	return nil
}

// openModel turns PROVIDER:MODEL into a model. It sends no request.
func openModel(spec, openAIAPI string) (m model.Model, err error) {
	provider, name, _ := strings.Cut(spec, ":")
	switch {
	case provider == "" || name == "":
		return nil, usage(fmt.Errorf("model %q is not PROVIDER:MODEL", spec), modelHint)
	case provider == "script":
		m, err = script.Load(name)
	case provider == "anthropic":
		m, err = anthropic.New(name, os.Getenv)
	case provider == "gemini":
		m, err = gemini.New(name, os.Getenv)
	case provider == "openai" && useResponses(openAIAPI):
		m, err = responses.New(name, os.Getenv)
	case provider == "openai" || provider == "openrouter" || provider == "ollama":
		m, err = chat.New(provider, name, os.Getenv)
	default:
		return nil, usage(fmt.Errorf("unknown provider %q", provider), modelHint)
	}
	if err != nil {
		return nil, usage(err, "")
	}
	return m, nil
}

// useResponses is false by default for a server of the user's own, since most speak only Chat Completions.
func useResponses(api string) bool {
	return api == "responses" || api != "chat" && strings.TrimSpace(os.Getenv("OPENAI_BASE_URL")) == ""
}
