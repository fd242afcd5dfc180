package traces

// Changes lists paths that a call left different. A call with many has several such events.
type Changes struct {
	Call  string       `json:"call"`
	Files []FileChange `json:"files"`
}

// FileChange is one path's states around a call. Nil means that nothing was there.
type FileChange struct {
	Path   string     `json:"path"`
	Before *FileState `json:"before"`
	After  *FileState `json:"after"`
}

// FileState describes what lay at a path, without its contents.
type FileState struct {
	Kind   string `json:"kind"`           // file, folder, link or fifo
	Mode   string `json:"mode,omitempty"` // in octal
	SHA256 string `json:"sha256,omitempty"`
	Target string `json:"target,omitempty"`
	// Unstored says why no copy of the contents was kept for undo.
	Unstored string `json:"unstored,omitempty"`
}

func (Changes) eventType() string { return "changes" }
