package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor/undo"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:        "diff",
		Usage:       "print one run's changes as a patch",
		UsageText:   "cordon diff [FLAGS] RUN [-- PATH...]",
		Description: aboutRunID + " Changes that git ignores are summed up on stderr, where what a patch cannot hold is named too.",
		Flags: []cli.Flag{
			allFlag(),
			&cli.BoolFlag{Name: "stat", Usage: "count each file's lines, and print no patch", DisableDefaultText: true},
			&cli.BoolFlag{Name: "ignored", Usage: "show the files that git ignores too", DisableDefaultText: true},
			jsonFlag("print one JSON object a path"),
		},
		Action: showDiff,
	}
}

func showDiff(c *cli.Context) error {
	if c.NArg() == 0 {
		return usage(errors.New("diff takes one run's id"), "`cordon runs` lists them")
	}
	paths, err := workspacePaths(c.Args().Tail())
	if err != nil {
		return err
	}
	session, err := journalSession(c)
	if err != nil {
		return err
	}
	diff, incomplete := undo.ReadDiff(session, c.Args().First(), undo.DiffOptions{All: c.Bool("all"), Ignored: c.Bool("ignored"), Paths: paths})
	if c.Bool("stat") {
		err = printStat(os.Stdout, diff.Files, c.Bool("json"))
	} else {
		err = printPatches(diff.Files, c.Bool("json"))
	}
	if err != nil {
		return err
	}
	for _, note := range diff.Notes {
		warn(plain.Line(note))
	}
	switch {
	case len(diff.Files)+diff.Hidden > 0, incomplete != nil:
	case len(paths) > 0:
		warn("run " + diff.Run + " changed nothing at " + plain.Line(strings.Join(paths, ", ")))
	default:
		warn("run " + diff.Run + " changed no files")
	}
	return incomplete
}

// workspacePaths takes paths from the working directory, as git does.
func workspacePaths(typed []string) (paths []string, err error) {
	if len(typed) == 0 {
		return nil, nil
	}
	project, dir, err := findProject()
	if err != nil {
		return nil, err
	}
	for _, path := range typed {
		whole := path
		if !filepath.IsAbs(path) {
			whole = filepath.Join(dir, path)
		}
		relative, err := filepath.Rel(project.Root, whole)
		if err != nil || !filepath.IsLocal(relative) {
			return nil, usage(fmt.Errorf("%q lies outside the workspace %s", path, project.Root), "")
		}
		paths = append(paths, relative)
	}
	return paths, nil
}

func printPatches(files []undo.FileDiff, asJSON bool) error {
	if asJSON {
		return printLines(files)
	}
	for _, f := range files {
		if err := printPatch(f, console.IsTerminal(os.Stdout)); err != nil {
			return err
		}
	}
	return nil
}

// readablePatch leaves out the bytes of a binary file.
func readablePatch(f undo.FileDiff) string {
	if header, _, cut := strings.Cut(f.Patch, "\nGIT binary patch\n"); cut && f.Binary {
		return header + "\nBinary files differ\n"
	}
	return f.Patch
}

// printPatch gives a pipe the exact bytes, which `git apply` needs.
func printPatch(f undo.FileDiff, terminal bool) error {
	patch := f.Patch
	if terminal {
		patch = plain.Block(readablePatch(f))
	}
	switch {
	case f.Note != "":
		warn(plain.Line(f.Action + " " + f.Path + ": " + f.Note))
	case f.Folder && patch == "":
		warn(plain.Line(f.Action + " folder " + f.Path))
	}
	_, err := os.Stdout.WriteString(patch)
	return err
}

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

func statOf(f undo.FileDiff) fileStat {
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
func printStat(stdout io.Writer, files []undo.FileDiff, asJSON bool) (err error) {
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
		_, err = fmt.Fprintf(stdout, "%s changed, +%d -%d\n", plain.Count(count, "path"), added, removed)
	}
	return err
}
