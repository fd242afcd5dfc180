package journal

import (
	"encoding/json"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/sandbox"
)

const (
	version   = 2
	extension = ".journal"
)

// The types of record. A journal begins with its one start record.
const (
	typeStart   = "start"
	typeBefore  = "before"
	typeAfter   = "after"
	typeGit     = "git"
	typeCommits = "commits"
	typeOutside = "outside"
	typeNote    = "note"
	// typeTaken says, in Size, how much of the list of unannounced changes the records before it cover.
	typeTaken = "taken"
)

// record is one line of a journal.
type record struct {
	V    int    `json:"v,omitempty"`
	Type string `json:"type"`
	// Time counts nanoseconds since 1970.
	Time  int64  `json:"time"`
	Run   string `json:"run,omitempty"`
	Agent string `json:"agent,omitempty"`
	Call  string `json:"call,omitempty"`
	Path  name   `json:"path,omitempty"`

	Exists   bool        `json:"exists,omitempty"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	SHA256   string      `json:"sha256,omitempty"`
	Size     int64       `json:"size,omitempty"`
	Target   name        `json:"target,omitempty"`
	Unstored string      `json:"unstored,omitempty"`
	Bundle   string      `json:"bundle,omitempty"`
	Offset   int64       `json:"offset,omitempty"`
	Kept     string      `json:"kept,omitempty"`
	Modified int64       `json:"modified,omitempty"`
	Sparse   bool        `json:"sparse,omitempty"`
	Commit   string      `json:"commit,omitempty"`
	Branch   name        `json:"branch,omitempty"`

	Ignored     bool `json:"ignored,omitempty"`
	Command     bool `json:"command,omitempty"`
	Built       bool `json:"built,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	Doubtful    bool `json:"doubtful,omitempty"`

	Lag time.Duration `json:"lag,omitempty"`

	Kind string `json:"kind,omitempty"`
	Text name   `json:"text,omitempty"`
}

func (r record) with(s State) record {
	r.Exists, r.Mode, r.SHA256, r.Target = s.Exists, s.Mode, s.SHA256, name(s.Target)
	r.Size, r.Unstored, r.Bundle, r.Offset = s.Size, s.Unstored, s.bundle, s.offset
	r.Kept, r.Modified, r.Sparse, r.Commit, r.Branch = s.kept, s.Modified, s.Sparse, s.Commit, name(s.Branch)
	return r
}

func (r record) state() State {
	return State{
		PathState: sandbox.PathState{
			Exists: r.Exists, Mode: r.Mode, SHA256: r.SHA256, Target: string(r.Target), Size: r.Size, Modified: r.Modified, Sparse: r.Sparse,
		},
		Unstored: r.Unstored, bundle: r.Bundle, kept: r.Kept, offset: r.Offset, Commit: r.Commit, Branch: string(r.Branch),
	}
}

func (s Step) beforeRecord() record {
	return record{Type: typeBefore, Time: s.Start.UnixNano(), Call: s.Call, Path: name(s.Path)}.with(s.Before)
}

func (s Step) afterRecord() record {
	return record{
		Type: typeAfter, Time: s.End.UnixNano(), Path: name(s.Path), Ignored: s.Ignored, Command: s.Command, Built: s.Built,
		Interrupted: s.Interrupted, Doubtful: s.Doubtful, Lag: s.Lag,
	}.with(s.After)
}

func (r record) appendTo(lines []byte) []byte {
	line, _ := json.Marshal(r) // Every field always marshals.
	return append(append(lines, line...), '\n')
}

// name is stored with Go's escapes, since a file name need not be UTF-8 and JSON must be.
type name string

func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.QuoteToASCII(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (n *name) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = name(plain)
	return err
}

func validHash(hash string) bool {
	return len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == ""
}
