package tools

import (
	"cmp"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// Args holds the checked arguments of a call. Only the fields of its tool are set.
type Args struct {
	Path       string   `json:"path"`
	Pattern    string   `json:"pattern"`
	Offset     whole    `json:"offset"`
	Limit      whole    `json:"limit"`
	Depth      whole    `json:"depth"`
	Content    string   `json:"content"`
	Old        string   `json:"old"`
	New        string   `json:"new"`
	ReplaceAll bool     `json:"replace_all"`
	Command    string   `json:"command"`
	Seconds    whole    `json:"timeout"`
	Write      bool     `json:"write"`
	Agent      string   `json:"agent"`
	Task       string   `json:"task"`
	Background bool     `json:"background"`
	ID         string   `json:"id"`
	Wait       whole    `json:"wait"`
	Query      string   `json:"query"`
	URL        string   `json:"url"`
	Page       whole    `json:"page"`
	Text       string   `json:"text"`
	Compare    []string `json:"compare"`
	GitArgs

	Findings []Finding `json:"findings"`
}

// whole is a number checked to have no fraction. JSON Schema counts 10.0 as an integer, and Go's int does not.
type whole float64

// Class classifies a shell call's command. It is policy.Unknown for other tools.
func (a Args) Class() policy.Class {
	switch {
	case a.Write:
		return policy.Write
	case a.Command == "":
		return policy.Unknown
	}
	return policy.Classify(a.Command)
}

// Timeout returns how long a shell call may take.
func (a Args) Timeout() time.Duration {
	return time.Duration(cmp.Or(a.Seconds, defaultTimeout)) * time.Second
}

// FileOp returns the operation that a call of a file tool asks for.
func (a Args) FileOp(tool string) sandbox.FileOp {
	return sandbox.FileOp{
		Tool: tool, Path: cmp.Or(a.Path, "."), Pattern: a.Pattern,
		Offset: int(a.Offset), Limit: int(a.Limit), Depth: int(a.Depth),
		Content: a.Content, Old: a.Old, New: a.New, ReplaceAll: a.ReplaceAll,
	}
}
