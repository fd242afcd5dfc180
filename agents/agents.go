// Package agents holds the definitions of the agents that a task can be given to.
//
// A definition asks for tools and grants none: a run gets only those that its
// caller has too.
package agents

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/cordon/cordon/policy"
)

//go:embed builtin/*.md
var builtin embed.FS

// Definition describes one agent.
type Definition struct {
	Name string
	// Description tells the orchestrator when to choose this agent.
	Description string
	// Prompt is the agent's system prompt.
	Prompt string
	Tools  policy.Tools
	// SHA256 is the hash, in hex, of the file that the definition came from.
	SHA256 string
	// Model is PROVIDER:MODEL, or empty for the session's.
	Model string
	// Source is the layer that it came from, and Path its file; a built-in has none.
	Source, Path string
}

// Builtin returns the agents that ship with Cordon, sorted by name.
func Builtin() []Definition {
	defs, err := readBuiltin()
	if err != nil {
		panic(err) // The files are part of the binary, so no input can cause this.
	}
	return defs
}

func readBuiltin() ([]Definition, error) {
	entries, err := builtin.ReadDir("builtin")
	if err != nil {
		return nil, err
	}
	var defs []Definition
	for _, entry := range entries {
		file, err := builtin.ReadFile("builtin/" + entry.Name())
		if err != nil {
			return nil, err
		}
		def, err := parse(strings.TrimSuffix(entry.Name(), ".md"), file)
		if err != nil {
			return nil, fmt.Errorf("built-in agent %s: %w", entry.Name(), err)
		}
		defs = append(defs, def)
	}
	return defs, nil
}

// parse reads Markdown with YAML frontmatter.
func parse(name string, file []byte) (Definition, error) {
	rest, opened := strings.CutPrefix(strings.ReplaceAll(string(file), "\r\n", "\n"), "---\n")
	front, body, closed := strings.Cut(rest, "\n---\n")
	if !opened || !closed {
		return Definition{}, errors.New("no frontmatter between two --- lines")
	}
	var head struct {
		Description string `yaml:"description"`
		Tools       string `yaml:"tools"`
	}
	if err := yaml.UnmarshalWithOptions([]byte(front), &head, yaml.Strict()); err != nil {
		return Definition{}, err
	}
	tools, err := tierTools(head.Tools)
	if err != nil {
		return Definition{}, err
	}
	sum := sha256.Sum256(file)
	return Definition{
		Name:        name,
		Description: strings.TrimSpace(head.Description),
		Prompt:      strings.TrimSpace(body),
		Tools:       tools,
		SHA256:      hex.EncodeToString(sum[:]),
	}, nil
}

func tierTools(name string) (policy.Tools, error) {
	for _, tier := range []policy.Tier{policy.ReadOnly, policy.Full} {
		if name == tier.String() {
			return policy.TierTools(tier), nil
		}
	}
	return nil, fmt.Errorf("tools: unknown tier %q", name)
}
