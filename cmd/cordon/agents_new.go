package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/agents"
)

const agentTemplate = `---
description: Say here when the orchestrator should choose this agent
tools: read-only    # or full, or a list such as [read_file, grep, edit_file]
# model: openai:gpt-6.1-sol    # leave out to use the session's model
---
You are given one task in a code repository. Say here how to go about it, and what to report.
`

func newAgent(c *cli.Context, places agents.Places, roster agents.Roster) error {
	if c.NArg() != 1 {
		return usage(errors.New("new takes one name"), c.Command.UsageText)
	}
	name := c.Args().First()
	if !agents.ValidName(name) {
		return usage(fmt.Errorf("%.100q cannot be an agent's name", name), "use up to 100 letters, digits, dots, dashes and underscores")
	}
	source, base, dir, mode := agents.SourceProject, places.Project, ".cordon/agents", fs.FileMode(0o755)
	next := fmt.Sprintf("edit it, then run `cordon agents check %s` and `cordon agents trust %[1]s`", name)
	if c.Bool("user") {
		source, base, dir, mode = agents.SourceUser, places.Home, "agents", 0o700
		next = fmt.Sprintf("edit it, then run `cordon agents check %s`", name)
	}
	for _, e := range roster.Named(name) {
		if e.Source == source {
			return usage(fmt.Errorf("%s already exists, in %s", name, shortPath(places, e)), "edit that file, or choose another name")
		}
		next += fmt.Sprintf("; there is also a %s agent of this name", e.Source)
	}
	path := filepath.Join(dir, name+".md")
	if err := writeTemplate(base, path, mode); err != nil {
		return usage(err, "")
	}
	fmt.Println(shortPath(places, agents.Entry{Definition: agents.Definition{Path: filepath.Join(base, path)}}))
	warn(next)
	return nil
}

// writeTemplate never writes outside base, even through a link, and never overwrites a file.
func writeTemplate(base, path string, folderMode fs.FileMode) error {
	if err := os.MkdirAll(base, folderMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	f, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, folderMode&0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(agentTemplate)
	return errors.Join(err, f.Close())
}
