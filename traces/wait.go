package traces

// ModelWait is written before a run waits to send a request, or to send it again.
type ModelWait struct {
	Turn  int    `json:"turn"`
	Model string `json:"model"`
	// Attempt is the one that failed, or 0 if the run shares another's wait.
	Attempt int    `json:"attempt"`
	WaitMS  int64  `json:"wait_ms"`
	Cause   string `json:"cause"`
}

func (ModelWait) eventType() string { return "model_wait" }
