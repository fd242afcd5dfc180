package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
)

// fileGutter marks a definition's lines, so that none can pass for Cordon's.
const fileGutter = "  │ "

// agentRow is a line of `agents list --json`.
type agentRow struct {
	Name        string        `json:"name"`
	Source      string        `json:"source"`
	Path        string        `json:"path"`
	Status      agents.Status `json:"status"`
	Tier        string        `json:"tier"`
	Tools       []string      `json:"tools"`
	Model       string        `json:"model"`
	Problems    []string      `json:"problems"`
	Description string        `json:"description"`
	SHA256      string        `json:"sha256"`
	Prompt      string        `json:"prompt,omitempty"`
}

func rowOf(places agents.Places, e agents.Entry) agentRow {
	row := agentRow{
		Name: e.Name, Source: e.Source, Path: e.Path, Status: e.Status, Tier: e.Tools.Tier().String(),
		Tools: append([]string{}, e.Tools...), Model: e.Model, Problems: []string{}, Description: e.Description, SHA256: e.SHA256,
	}
	for _, p := range e.Problems {
		row.Problems = append(row.Problems, plain.Line(places.Describe(e, p)))
	}
	return row
}

func shortPath(places agents.Places, e agents.Entry) string {
	return plain.Line(strings.TrimPrefix(e.Path, places.Project+"/"))
}

func problemsText(places agents.Places, e agents.Entry) string {
	var b strings.Builder
	for _, p := range e.Problems {
		fmt.Fprintf(&b, "%s\n  fix: %s\n", plain.Line(places.Describe(e, p)), plain.Line(p.Fix))
	}
	return b.String()
}

func rightsText(e agents.Entry) string {
	return fmt.Sprintf("tier:   %s\ntools:  %s\nmodel:  %s\n", e.Tools.Tier(),
		cmp.Or(strings.Join(e.Tools, ", "), "none"), cmp.Or(plain.Line(e.Model), "the session's"))
}

// trustRequest never shortens the file. The rights come last, where padding cannot push them off the screen.
func trustRequest(places agents.Places, roster agents.Roster, e agents.Entry) string {
	news, text := "is new", e.Text
	if e.Approved != "" && e.Approved != e.Text {
		news, text = "has changed since you approved it", udiff.Unified("approved", "now", e.Approved, e.Text)
	} else if e.Approved != "" {
		news = "has changed in its line ends or encoding"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\nThe project's agent %s (%s) %s:\n%s", plain.Line(e.Name), shortPath(places, e), news, plain.Indent(fileGutter, text))
	for _, p := range e.Problems {
		fmt.Fprintln(&b, plain.Line(places.Describe(e, p)))
	}
	fmt.Fprintf(&b, "agent:  %s (%d lines, %d bytes above)\n%s", plain.Line(e.Name), strings.Count(text, "\n"), len(text), rightsText(e))
	for _, other := range roster.Named(e.Name).Ready() {
		fmt.Fprintf(&b, "It would replace the %s agent of that name.\n", other.Source)
	}
	return b.String()
}
