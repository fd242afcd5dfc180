package traces

// Compaction is written before a run's history is shortened. The trace itself loses nothing.
type Compaction struct {
	Cause   string `json:"cause"` // near_limit, context_full or requested
	By      string `json:"by"`    // model or excerpt
	Summary string `json:"summary"`
	// Removed and Kept count messages, not counting the first.
	Removed     int `json:"removed"`
	Kept        int `json:"kept"`
	BytesBefore int `json:"bytes_before"`
	BytesAfter  int `json:"bytes_after"`
}

func (Compaction) eventType() string { return "compaction" }
