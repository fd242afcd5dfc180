package traces

// Embedding is written before texts are sent to an embedding model. It counts them, and does not repeat them.
type Embedding struct {
	Call  string `json:"call"`
	Host  string `json:"host"`
	Model string `json:"model"`
	Texts int    `json:"texts"`
	Bytes int    `json:"bytes"`
}

func (Embedding) eventType() string { return "embedding" }
