package view

import "github.com/cordon/cordon/traces"

func (e *entry) changes(b traces.Changes) {
	e.headline("journalled " + b.Call + ": " + counted(len(b.Files), "path"))
	for _, f := range b.Files {
		e.fact("path", f.Path)
		e.fact("  before", fileState(f.Before))
		e.fact("  after", fileState(f.After))
	}
}

func fileState(s *traces.FileState) string {
	if s == nil {
		return "nothing"
	}
	return s.Kind + after(" ", s.Mode) + after(", sha256 ", s.SHA256) + after(" to ", s.Target) + after(", not stored: ", s.Unstored)
}
