package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/chat"
	"github.com/cordon/cordon/supervisor/model/script"
)

const modelHint = `pass --model PROVIDER:MODEL or set CORDON_MODEL, or model in ~/.cordon/config.toml, to one of
  openai:MODEL      needs OPENAI_API_KEY; OPENAI_BASE_URL names another server
  openrouter:MODEL  needs OPENROUTER_API_KEY
  ollama:MODEL      a local Ollama; OLLAMA_HOST names another
  script:FILE       scripted turns, for tests`

// openModel turns PROVIDER:MODEL into a model. It sends no request.
func openModel(spec string) (m model.Model, err error) {
	provider, name, _ := strings.Cut(spec, ":")
	switch {
	case spec == "":
		return nil, usage(errors.New("no model is configured"), modelHint)
	case provider == "" || name == "":
		return nil, usage(fmt.Errorf("model %q is not PROVIDER:MODEL", spec), modelHint)
	case provider == "script":
		m, err = script.Load(name)
	default:
		m, err = chat.New(provider, name, os.Getenv)
	}
	if err != nil {
		return nil, usage(err, "")
	}
	return m, nil
}
