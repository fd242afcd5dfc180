package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:        "diff",
		Usage:       "print one run's changes as a patch",
		UsageText:   "cordon diff [--json] RUN",
		Description: aboutRunID + " What a patch cannot hold is named on stderr.",
		Flags:       []cli.Flag{jsonFlag("print one JSON object a path")},
		Action:      showDiff,
	}
}

func showDiff(c *cli.Context) error {
	session, err := sessionForRun(c)
	if err != nil {
		return err
	}
	diff, incomplete := session.Diff(c.Args().First())
	lines, terminal := jsonLines(os.Stdout), console.IsTerminal(os.Stdout)
	for _, f := range diff.Files {
		if c.Bool("json") {
			err = lines.Encode(f)
		} else {
			err = printPatch(f, terminal)
		}
		if err != nil {
			return err
		}
	}
	for _, note := range diff.Notes {
		warn(plain.Line(note))
	}
	if len(diff.Files) == 0 && incomplete == nil {
		warn("run " + diff.Run + " changed no files")
	}
	return incomplete
}

// readablePatch leaves out the bytes of a binary file.
func readablePatch(f supervisor.FileDiff) string {
	if header, _, cut := strings.Cut(f.Patch, "\nGIT binary patch\n"); cut && f.Binary {
		return header + "\nBinary files differ\n"
	}
	return f.Patch
}

// printPatch gives a pipe the exact bytes, which `git apply` needs.
func printPatch(f supervisor.FileDiff, terminal bool) error {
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
