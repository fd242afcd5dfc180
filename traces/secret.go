package traces

// Secret says that a run saw a secret, was refused it or could reach it. It never holds a value.
type Secret struct {
	State string `json:"state"` // seen, refused or reachable
	// Source is a file's path, "$" and a variable's name, or "mcp/" and the name of the server that was given it.
	Source string `json:"source"`
	// Fingerprints are keyed hashes of the values. A file whose values are unknown has none.
	Fingerprints []string `json:"fingerprints,omitempty"`
	// Inferred marks a refusal that is known only from a command's output.
	Inferred bool `json:"inferred,omitempty"`
}

func (Secret) eventType() string { return "secret" }
