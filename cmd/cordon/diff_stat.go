package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
)

// fileStat is a change, with its lines counted in place of its patch.
type fileStat struct {
	Path    string `json:"path"`
	Action  string `json:"action"`
	Binary  bool   `json:"binary"`
	Ignored bool   `json:"ignored"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Note    string `json:"note,omitempty"`
}

func statOf(f supervisor.FileDiff) fileStat {
	s := fileStat{Path: f.Path, Action: f.Action, Binary: f.Binary, Ignored: f.Ignored, Note: f.Note}
	inHunk := false
	for line := range strings.Lines(f.Patch) {
		switch {
		case strings.HasPrefix(line, "@@ "), strings.HasPrefix(line, "diff "):
			inHunk = line[0] == '@'
		case inHunk && line[0] == '+':
			s.Added++
		case inHunk && line[0] == '-':
			s.Removed++
		}
	}
	return s
}

// printStat leaves out folders, as git does.
func printStat(stdout io.Writer, files []supervisor.FileDiff, asJSON bool) (err error) {
	var count, added, removed int
	for _, f := range files {
		if f.Folder && f.Patch == "" {
			continue
		}
		s := statOf(f)
		count, added, removed = count+1, added+s.Added, removed+s.Removed
		lines := fmt.Sprintf("+%d -%d", s.Added, s.Removed)
		if s.Binary {
			lines = "binary"
		} else if f.Patch == "" {
			lines = "not shown"
		}
		if asJSON {
			err = jsonLines(stdout).Encode(s)
		} else {
			_, err = fmt.Fprintf(stdout, "%-6s  %-12s  %s\n", s.Action, lines, plain.Line(s.Path))
		}
		if err != nil {
			return err
		}
	}
	if count > 0 && !asJSON {
		_, err = fmt.Fprintf(stdout, "%s changed, +%d -%d\n", countPaths(count), added, removed)
	}
	return err
}
