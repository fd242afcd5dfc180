package catalogue

import "strings"

// aliases gives each short name's model at each provider that has it.
var aliases = [...]struct{ name, anthropic, openRouter string }{
	{"sonnet", "claude-sonnet-4-6", "anthropic/claude-sonnet-4.6"},
	{"opus", "claude-opus-4-8", "anthropic/claude-opus-4.8"},
	{"haiku", "claude-haiku-4-5-20251001", "anthropic/claude-haiku-4.5"},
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
