package catalogue

import "strings"

// aliases gives each short name's model at each provider that has it.
var aliases = [...]struct{ name, anthropic, openRouter string }{
	{"sonnet", "claude-sonnet-5-5", "anthropic/claude-sonnet-5.5"},
	{"opus", "claude-opus-5-5", "anthropic/claude-opus-5.5"},
	{"haiku", "claude-haiku-5-5", "anthropic/claude-haiku-5.5"},
}

// Alias returns the PROVIDER:MODEL that a short name, in any letter case, means at a provider.
func Alias(provider, name string) (spec string, ok bool) {
	for _, a := range aliases {
		switch {
		case !strings.EqualFold(name, a.name):
		case provider == "anthropic":
			return provider + ":" + a.anthropic, true
		case provider == "openrouter":
			return provider + ":" + a.openRouter, true
		}
	}
	return "", false
}

// Default returns a provider's usual model as PROVIDER:MODEL, or "" if it has none.
func Default(provider string) string {
	switch provider {
	case "openai":
		return "openai:gpt-6.1-sol"
	case "gemini":
		return "gemini:gemini-4-argon"
	}
	spec, _ := Alias(provider, "sonnet")
	return spec
}
