package traces

// Transfer is written before git, outside the sandbox, fetches or pushes, and before a request to an HTTP MCP server.
type Transfer struct {
	Call string `json:"call"`
	Host string `json:"host,omitempty"` // empty for a folder on this machine
	Text string `json:"text"`
}

func (Transfer) eventType() string { return "transfer" }
